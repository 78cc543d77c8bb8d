import type { Sizer } from 'batchwise';

/** How a sink serves the batches that are in flight together. */
export interface Server {
  /** In a `queue`, each worker takes one batch at a time. With `slices`, all batches share the workers equally. */
  readonly sharing: 'queue' | 'slices';
  readonly workers: number;
  /** The work of one batch, in ms. */
  readonly work: (size: number) => number;
}

interface Flight {
  readonly client: number;
  readonly size: number;
  readonly startedMs: number;
  readonly concurrency: number;
  workLeft: number;
}

/** Keeps `concurrency` batches of each sizer in flight for `endMs`, and gives the items that each got written. */
export function share(server: Server, sizers: readonly Sizer[], concurrency: number, endMs: number): number[] {
  const written = sizers.map(() => 0);
  const flights: Flight[] = [];
  let now = 0;
  const send = (client: number): void => {
    const size = sizers[client]!.next();
    const peers = flights.filter((flight) => flight.client === client).length;
    flights.push({ client, size, startedMs: now, concurrency: peers + 1, workLeft: server.work(size) });
  };
  for (const client of sizers.keys()) for (let slot = 0; slot < concurrency; slot++) send(client);

  while (now < endMs) {
    const served = server.sharing === 'queue' ? flights.slice(0, server.workers) : flights;
    const done = served.reduce((first, flight) => (flight.workLeft < first.workLeft ? flight : first));
    const { client, size, startedMs, workLeft } = done;
    now += workLeft * Math.max(1, served.length / server.workers);
    for (const flight of served) flight.workLeft -= workLeft;
    flights.splice(flights.indexOf(done), 1);
    written[client]! += size;
    sizers[client]!.record({ size, durationMs: now - startedMs, concurrency: done.concurrency });
    send(client);
  }
  return written;
}
