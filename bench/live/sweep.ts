import { rowsPerSecond, type Track } from './race.ts';

export interface Point {
  readonly size: number;
  readonly rowsPerSecond: number;
}

export interface Sweep {
  readonly curve: readonly Point[];
  readonly best: Point;
}

const SIZES = [100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000];
const HEAT_SECONDS = 0.5;
const FINAL_SECONDS = 1.5;
const FINALISTS = 3;
const TURNS = 10;

/** As many whole batches as take about this long, so that no size is handicapped by a part-full last one. */
export const wholeBatches = ({ size, rowsPerSecond }: Point, seconds: number): number =>
  size * Math.max(1, Math.round((rowsPerSecond * seconds) / size));

const fastestFirst = (points: readonly Point[]): Point[] =>
  points.toSorted((a, b) => b.rowsPerSecond - a.rowsPerSecond);

/** Races every fixed size, and then the fastest few for longer. A `scale` below 1 shortens it and drops large sizes. */
export async function sweep(track: Track, concurrency: number, scale: number): Promise<Sweep> {
  const { declaration, largestSwept } = track.sink;
  const time = async (points: readonly Point[], seconds: number): Promise<Point[]> => {
    const entries = points.map((point) => ({
      name: `fixed ${point.size}`,
      rows: Math.max(wholeBatches(point, seconds * scale), concurrency * point.size),
      config: { ...declaration, concurrency, batchSize: point.size },
    }));
    const finishes = await track.race(entries, TURNS);
    return points.map(({ size }, index) => ({ size, rowsPerSecond: rowsPerSecond(finishes[index]!) }));
  };

  const largest = Math.max(1000, Math.min(largestSwept, (SIZES.at(-1)! * scale) / concurrency));
  const sizes = [...SIZES.filter((size) => size < largest), largest];
  // One batch of each size tells how many to time.
  const pilot = await time(
    sizes.map((size) => ({ size, rowsPerSecond: 0 })),
    0,
  );
  const curve = await time(pilot, HEAT_SECONDS);
  const final = await time(fastestFirst(curve).slice(0, FINALISTS), FINAL_SECONDS);
  return { curve, best: fastestFirst(final)[0]! };
}
