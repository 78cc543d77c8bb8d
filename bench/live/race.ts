import { type BatchEvent, instrument, type SizerOptions } from 'batchwise';
import type { Sink, Store } from './sinks/sink.ts';

export interface Entry {
  readonly name: string;
  readonly rows: number;
  readonly config: SizerOptions & { concurrency?: number; atomicBatches?: boolean; idempotent?: boolean };
}

export interface Finish {
  readonly name: string;
  readonly rows: number;
  readonly ms: number;
  readonly batches: readonly BatchEvent[];
}

export const rowsPerSecond = ({ rows, ms }: { rows: number; ms: number }): number => (1000 * rows) / ms;

const shuffled = <T>(items: readonly T[]): T[] =>
  items
    .map((item) => ({ item, key: Math.random() }))
    .sort((a, b) => a.key - b.key)
    .map(({ item }) => item);

interface Runner {
  /** Writes until at least this part of the entry's rows is written. */
  readonly advance: (part: number) => Promise<void>;
  readonly finish: () => Promise<Finish>;
}

/**
 * Races writers on one server, each from a cold sizer, with the same rows and a new table of its own.
 *
 * They take turns in random order, so that a change in the machine's speed reaches them all, and each is timed during
 * its own turns only. A turn is a run of array calls that each hold exactly the batch that the sizer asks for, so it
 * causes no part-full batch. A concurrent writer would have to drain after each turn, so it gets its job in one call.
 */
export class Track {
  readonly sink: Sink;
  readonly #store: Store;

  constructor(sink: Sink, store: Store) {
    this.sink = sink;
    this.#store = store;
  }

  /** With one turn, every job is a single array call. */
  async race(entries: readonly Entry[], turns: number): Promise<Finish[]> {
    const runners: Runner[] = [];
    for (const [slot, entry] of entries.entries()) runners.push(await this.#enter(entry, slot, turns));

    for (let turn = 1; turn <= turns; turn++) {
      for (const runner of shuffled(runners)) await runner.advance(turn / turns);
    }

    const finishes: Finish[] = [];
    for (const runner of runners) finishes.push(await runner.finish());
    await this.#store.clear();
    return finishes;
  }

  async #enter({ name, rows, config }: Entry, slot: number, turns: number): Promise<Runner> {
    const table = await this.#store.create(slot);
    const write = instrument((ids: number[]) => table.write(ids), { name, ...config });
    const batches: BatchEvent[] = [];
    write.on('batch', (batch) => batches.push(batch));
    const inOneCall = turns === 1 || (config.concurrency ?? 1) > 1;
    let sent = 0;
    let ms = 0;

    return {
      advance: async (part) => {
        // Halfway through the race is the nearest in time to the others' turns.
        if (inOneCall && (sent || part < 0.5)) return;
        while (sent < rows * part) {
          const length = inOneCall ? rows : Math.min(rows - sent, write.sizer.next());
          const ids = Array.from({ length }, (_, index) => sent + index);
          const startedAt = performance.now();
          await write(ids);
          ms += performance.now() - startedAt;
          sent += length;
        }
      },
      finish: async () => {
        await write.close();
        const counted = await table.count();
        if (counted !== rows) throw new Error(`${name} was given ${rows} rows, and ${this.sink.title} has ${counted}`);
        return { name, rows, ms, batches };
      },
    };
  }
}
