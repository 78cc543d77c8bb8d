/** Enough that some shape lies close to any smooth sink, and few enough to update in microseconds. */
export const SHAPE_COUNT = 192;
/** The range of sizes at which the items cost as much as the fixed part of a batch. */
const LEAST_HALF = 0.3;
const MOST_HALF = 60000;
/** Throughput peaks between these multiples of that size, on the sinks where it peaks at all. */
const NEAREST_PEAK = 1;
const FARTHEST_PEAK = 24.1;
const PEAKED_SHARE = 0.697;
/** On the others, cost grows as a power of the size that lies within this of 1. */
const POWER_SPREAD = 0.136;

/** Shapes are worked out once at these steps, and interpolated between them. */
const ROWS_PER_LOG = 8;
const rows: number[][] = [];

const between = (low: number, high: number, share: number): number => low * (high / low) ** share;
/** Multiples of the golden ratio fill the range from 0 to 1 evenly, however many are taken. */
const scatter = (index: number): number => ((index * (1 + Math.sqrt(5))) / 2) % 1;

/** The duration of a batch on one kind of sink, as a multiple of its fixed cost. */
function duration(shape: number, size: number): number {
  const half = between(LEAST_HALF, MOST_HALF, shape / (SHAPE_COUNT - 1));
  const kind = scatter(shape);
  if (kind < PEAKED_SHARE) {
    const peak = half * between(NEAREST_PEAK, FARTHEST_PEAK, kind / PEAKED_SHARE);
    return 1 + size / half + (size / peak) ** 2;
  }
  const bend = (2 * (kind - PEAKED_SHARE)) / (1 - PEAKED_SHARE) - 1;
  return 1 + (size / half) ** (1 + POWER_SPREAD * bend ** 3);
}

const COLD_SHARE = 0.335;
const COLDEST = 2.8;
export const COLDNESS: readonly number[] = Array.from(
  { length: SHAPE_COUNT },
  (_, shape) => COLDEST * Math.max(0, 1 - ((shape * Math.SQRT2) % 1) / COLD_SHARE) ** 0.5,
);

function row(index: number): number[] {
  const size = Math.exp(index / ROWS_PER_LOG);
  return (rows[index] ??= Array.from({ length: SHAPE_COUNT }, (_, shape) => Math.log(duration(shape, size))));
}

/** The log of each shape's duration at this size. Only differences between sizes have a meaning. */
export function shapesAt(logSize: number): number[] {
  const index = Math.floor(logSize * ROWS_PER_LOG);
  const along = logSize * ROWS_PER_LOG - index;
  const above = row(index + 1);
  return row(index).map((below, shape) => below + along * (above[shape]! - below));
}
