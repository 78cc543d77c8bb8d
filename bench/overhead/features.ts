import { type Config, type ItemResults, instrument, type Writer } from 'batchwise';
import { contender, makeRows, type Row, startSdk, timeInTurns } from './timing.ts';

type AnyWriter = Writer<Row, unknown, [], unknown>;

export const COUNTS = [10, 100_000, 1_000_000];

export const DOORS: Record<string, (write: AnyWriter, rows: Row[]) => Promise<unknown>> = {
  call: (write, rows) => write(rows),
  add: (write, rows) => Promise.all(rows.map((row) => write.add(row))),
  consume: (write, rows) => write.consume(rows.values()),
};

export const FEATURES: Record<string, Config<Row> & { itemResults?: ItemResults<Row, Row[], Row> }> = {
  plain: {},
  '16 groups': { groupBy: (row) => row.id % 16 },
  'a group for every 10 items': { groupBy: (row) => Math.floor(row.id / 10) },
  weights: { weigh: (row) => 1 + (row.id % 100), maxBatchWeight: 50_000 },
  'item results': { itemResults: (rows) => rows },
  'concurrency 4': { concurrency: 4 },
  'SDK on': {},
};

/** Nanoseconds an item at each count, and then the peak memory of this process in MB. */
export async function timeFeature(door: string, feature: string): Promise<number[]> {
  const send = DOORS[door];
  if (!send) throw new Error(`There is no door ${door}`);
  if (feature === 'SDK on') await startSdk();
  const config = { name: 'bench', atomicBatches: true, maxPending: Math.max(...COUNTS), ...FEATURES[feature] };

  const times: number[] = [];
  for (const count of COUNTS) {
    const rows = makeRows(count);
    // Small inputs are sent over and over, to one writer, until there is enough to time.
    const repeats = Math.ceil(20_000 / count);
    const cold = contender((sink) => {
      const write = instrument(sink<Row>, config as Config<Row>);
      return async () => {
        for (let repeat = 0; repeat < repeats; repeat++) await send(write, rows);
      };
    });
    times.push(...(await timeInTurns([cold], count * repeats, 5)));
  }
  return [...times, process.resourceUsage().maxRSS / 1024];
}
