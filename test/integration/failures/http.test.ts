import type { IncomingMessage, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { instrument } from 'batchwise';
import { expect, it, onTestFinished } from 'vitest';
import { range } from '../../support/writer.ts';
import { startHttp } from '../servers/http.ts';

interface Event {
  id: number;
  payload: string;
}

const eventsOf = (count: number, bytes: number): Event[] =>
  range(count).map((id) => ({ id, payload: 'x'.repeat(bytes) }));

/** An API that stores the ids it is sent, unless `refuse` has answered first. */
async function startApi(refuse: (request: IncomingMessage, response: ServerResponse) => unknown) {
  const stored: number[] = [];
  const server = await startHttp(async (request, response) => {
    if (refuse(request, response)) return;
    for (const { id } of (await json(request)) as Event[]) stored.push(id);
    response.writeHead(204).end();
  });
  onTestFinished(server.stop);
  return { stored, post: (events: Event[]) => fetch(server.url, { method: 'POST', body: JSON.stringify(events) }) };
}

const bytesOf = (request: IncomingMessage) => Number(request.headers['content-length']);

it('recovers from 413, lands every event once and in order, and learns the limit', async () => {
  const api = await startApi(
    (request, response) =>
      bytesOf(request) > 100_000 && request.resume().on('end', () => response.writeHead(413).end()),
  );
  const write = instrument(api.post, { atomicBatches: true, initialBatchSize: 4000 });

  await write(eventsOf(30_000, 100));

  expect(api.stored).toEqual(range(30_000));
  expect(write.sizer.state.ceiling).toBeLessThan(2000);
});

it('an idempotent writer recovers from a 413 that closes the connection in mid-request', async () => {
  const api = await startApi(
    (request, response) => bytesOf(request) > 2 ** 20 && response.writeHead(413, { connection: 'close' }).end(),
  );
  const write = instrument(api.post, { idempotent: true, initialBatchSize: 2000 });

  await write(eventsOf(4000, 10_000));

  expect(api.stored).toEqual(range(4000));
  expect(write.stats.retries).toBeGreaterThan(0);
});

it.each([429, 503])('waits out a %i with Retry-After, and is refused only once', async (status) => {
  // A timer may fire a moment before the clock says that it is due.
  const SLACK_MS = 20;
  let [requests, refusals, closedUntil] = [0, 0, 0];
  const api = await startApi((request, response) => {
    if (++requests === 3) closedUntil = Date.now() + 1000 - SLACK_MS;
    if (Date.now() >= closedUntil) return false;
    refusals++;
    return request.resume().on('end', () => response.writeHead(status, { 'retry-after': '1' }).end());
  });

  await instrument(api.post, { atomicBatches: true, maxBatchSize: 500 })(eventsOf(5000, 10));

  expect(api.stored).toEqual(range(5000));
  expect(refusals).toBe(1);
});

it('does not resend after a 502 under atomicBatches, since the API may have stored the batch', async () => {
  let requests = 0;
  const api = await startApi(
    (request, response) => ++requests === 2 && request.resume().on('end', () => response.writeHead(502).end()),
  );
  const events = eventsOf(30, 10);

  const writing = instrument(api.post, { atomicBatches: true, batchSize: 10 })(events);

  await expect(writing).rejects.toMatchObject({
    written: 10,
    uncertain: events.slice(10, 20),
    unsent: events.slice(20),
  });
  expect(requests).toBe(2);
});
