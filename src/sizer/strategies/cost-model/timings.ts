import { meanOf } from '../../mean.ts';

/** `durationMs = fixedMs + perItemMs × size` */
export interface Fit {
  readonly fixedMs: number;
  readonly perItemMs: number;
}

interface Point {
  readonly size: number;
  readonly durationMs: number;
}

const MOST_POINTS = 100;
/** The largest sizes are the noisiest and pull hardest on a line, so a fit leaves out the top fifth... */
const SHARE_FITTED = 0.8;
/** ...but only while this many points remain. */
const FEWEST_FITTED = 20;
/** Both terms stay above 0, since the aim divides one by the other. */
const LEAST_FIXED_MS = 1e-7;
const LEAST_PER_ITEM_MS = 1e-17;

/** A bounded sample of timings that favours recent ones, and the straight line through it. */
export class Timings {
  readonly #random: () => number;
  readonly #points: Point[] = [];

  constructor(random: () => number) {
    this.#random = random;
  }

  get count(): number {
    return this.#points.length;
  }

  has(size: number): boolean {
    return this.#points.some((point) => point.size === size);
  }

  add(point: Point): void {
    if (this.#points.push(point) < MOST_POINTS) return;
    for (const oldestShare of [1 / 4, 1 / 2]) {
      this.#points.splice(Math.floor(this.#random() * oldestShare * this.count), 1);
    }
  }

  /** The least-squares line. Timings of a single size have none. */
  fit(): Fit | undefined {
    const points = this.#points
      .toSorted((a, b) => a.size - b.size)
      .slice(0, Math.max(FEWEST_FITTED, Math.floor(this.count * SHARE_FITTED)));
    const size = meanOf(points, (p) => p.size);
    const durationMs = meanOf(points, (p) => p.durationMs);
    const slope =
      meanOf(points, (p) => (p.size - size) * (p.durationMs - durationMs)) /
      meanOf(points, (p) => (p.size - size) ** 2);
    const intercept = durationMs - slope * size;
    if (!Number.isFinite(intercept)) return undefined;
    return { fixedMs: Math.max(intercept, LEAST_FIXED_MS), perItemMs: Math.max(slope, LEAST_PER_ITEM_MS) };
  }
}
