/** Enough that some shape lies close to any smooth sink, and few enough to update in microseconds. */
const SHAPE_COUNT = 160;
/** The size at which the items cost as much as the fixed part: a typical one, and the spread of its log. */
const TYPICAL_HALF = 60;
const HALF_SPREAD = 2.1;
/** Most sinks slow down at large sizes. Their throughput peaks between these multiples of that size. */
const PEAKED_SHARE = 0.8;
const NEAREST_PEAK = 0.8;
const FARTHEST_PEAK = 20;
/** On the others, the cost of the items grows as a power of the size that lies within this of 1. */
const POWER_SPREAD = 0.14;
/** Some sinks start cold, and their first batch is up to e to this power slower than it will be. */
const COLD_SHARE = 0.33;
const COLDEST = 2.8;
/** Shapes are worked out once, at this many sizes for each e-fold, and interpolated between them. */
const ROWS_PER_LOG = 8;

/** One way in which a sink might behave. */
interface Shape {
  /** How much slower its first batch is than it will be, as a log. */
  readonly coldness: number;
  /** The duration of a batch, as a multiple of its fixed cost. */
  readonly duration: (size: number) => number;
}

/** Multiples of an irrational number spread evenly from 0 to 1, so the shapes cover every mix of traits. */
const scatter = (index: number, irrational: number): number => (index * irrational) % 1;

function makeShape(index: number): Shape {
  const rank = (index + 0.5) / SHAPE_COUNT;
  const half = TYPICAL_HALF * (rank / (1 - rank)) ** HALF_SPREAD;
  const coldness = COLDEST * Math.sqrt(Math.max(0, 1 - scatter(index, Math.SQRT2) / COLD_SHARE));
  const kind = scatter(index, (1 + Math.sqrt(5)) / 2);
  const peak = half * NEAREST_PEAK * (FARTHEST_PEAK / NEAREST_PEAK) ** (kind / PEAKED_SHARE);
  const power = 1 + POWER_SPREAD * ((2 * (kind - PEAKED_SHARE)) / (1 - PEAKED_SHARE) - 1) ** 3;
  const peaked = (size: number): number => 1 + size / half + (size / peak) ** 2;
  const plain = (size: number): number => 1 + (size / half) ** power;
  return { coldness, duration: kind < PEAKED_SHARE ? peaked : plain };
}

export const SHAPES: readonly Shape[] = Array.from({ length: SHAPE_COUNT }, (_, index) => makeShape(index));

const rows: Float64Array[] = [];
const row = (index: number): Float64Array =>
  (rows[index] ??= Float64Array.from(SHAPES, ({ duration }) => Math.log(duration(Math.exp(index / ROWS_PER_LOG)))));

/** Gives the log of a shape's duration at this size. Only differences between sizes have a meaning. */
export function shapesAt(logSize: number): (shape: number) => number {
  const index = Math.floor(logSize * ROWS_PER_LOG);
  const along = logSize * ROWS_PER_LOG - index;
  const below = row(index);
  const above = row(index + 1);
  return (shape) => below[shape]! + along * (above[shape]! - below[shape]!);
}
