import { COLDNESS, SHAPE_COUNT, shapesAt } from './shapes.ts';

/** How far a real curve strays from its shape: the standard deviation that builds up as the size grows e-fold. */
const ROUGHNESS = 0.0979;
/** The overall speed of the sink is unknown until the first timing. */
const UNKNOWN_LEVEL = 1e4;
/** Shapes this much less likely than the likeliest are left out of averages, which saves most of the work. */
const NEGLIGIBLE_LOG_ODDS = 7;
/** Bounds the time and memory that a batch can cost. */
const MOST_KNOTS = 26;
const PRIOR_MID = 0.408;
const PRIOR_WIDTH = 0.346;
const STALL_DEVIATIONS = 3.04;
const STALL_SLOPE = 0.7;
const KIN = 0.0854;
const SAME = 0.484;

/** A size at which the curve is tracked. Durations are logs of milliseconds. */
export interface Knot {
  readonly size: number;
  readonly logSize: number;
  /** What each shape says by itself, and what it says once corrected by the timings. */
  readonly shapes: readonly number[];
  readonly estimates: number[];
  /** The covariance of the corrections with those at each knot, by index. It is the same for every shape. */
  readonly covariances: number[];
  index: number;
  /** The mean of the estimates, weighted by how likely each shape is. */
  logMs: number;
  /** How many readings were taken here, and whether the last of them was as expected. */
  readings: number;
  confirmed: boolean;
  seenAtMs: number;
}

/**
 * What is known of log duration against log size: a bank of Kalman filters, one for each shape. They differ only in
 * their means, so they share one covariance matrix and one gain.
 */
export class Curve {
  /** In order of size. */
  readonly knots: Knot[] = [];
  readonly #logOdds: number[] = Array<number>(SHAPE_COUNT).fill(0);
  readonly #weights: number[] = Array<number>(SHAPE_COUNT).fill(1 / SHAPE_COUNT);
  #likely: number[] = this.#weights.map((_, shape) => shape);

  constructor(size: number, before?: Curve) {
    const shapes = shapesAt(Math.log(size));
    this.#insert(
      0,
      size,
      shapes,
      shapes.map(() => 0),
      [UNKNOWN_LEVEL],
    );
    for (let shape = 0; shape < SHAPE_COUNT; shape++) {
      if (!before) {
        this.#logOdds[shape] = -(((shape / SHAPE_COUNT - PRIOR_MID) / PRIOR_WIDTH) ** 2) / 2;
        continue;
      }
      const near =
        before.#average((old) => 1 / (1 + ((shape - old) / (KIN * SHAPE_COUNT)) ** 2)) / (KIN * SHAPE_COUNT * 3);
      this.#logOdds[shape] = Math.log(
        (1 - SAME) * near + SAME * (before.#likely.includes(shape) ? before.#weights[shape]! : 0),
      );
    }
  }

  /** The knot at this size, which is added if there is none. */
  knotAt(size: number): Knot {
    const [below, above] = this.#around(size);
    if (above.size === size) return above;
    const logSize = Math.log(size);
    const span = above.logSize - below.logSize;
    const along = span && (logSize - below.logSize) / span;
    const blend = (low: number, high: number): number => low + along * (high - low);
    const correction = (knot: Knot, shape: number): number => knot.estimates[shape]! - knot.shapes[shape]!;

    const shapes = shapesAt(logSize);
    const estimates = shapes.map((own, shape) => own + blend(correction(below, shape), correction(above, shape)));
    const covariances = below.covariances.map((low, index) => blend(low, above.covariances[index]!));
    // Where the corrections at the two ends differ, a cliff may lie on either side of the new knot.
    const jump = this.#average((shape) => correction(above, shape) - correction(below, shape));
    const ownVariance = span
      ? along * (1 - along) * (ROUGHNESS ** 2 * span + jump ** 2)
      : ROUGHNESS ** 2 * Math.abs(logSize - below.logSize);
    const index = size > above.size ? above.index + 1 : above.index;
    covariances.splice(index, 0, blend(covariances[below.index]!, covariances[above.index]!) + ownVariance);
    return this.#insert(index, size, shapes, estimates, covariances);
  }

  nearest(size: number): Knot {
    const [below, above] = this.#around(size);
    return size / below.size < above.size / size ? below : above;
  }

  logMsAt(size: number): number {
    const [below, above] = this.#around(size);
    if (above.size === size || above === below) return above.logMs;
    const along = (Math.log(size) - below.logSize) / (above.logSize - below.logSize);
    return below.logMs + along * (above.logMs - below.logMs);
  }

  /** Counts doubt about the shape as well as doubt about the corrections. */
  covariance(a: Knot, b: Knot): number {
    let sum = a.covariances[b.index]!;
    for (const shape of this.#likely) {
      sum += this.#weights[shape]! * (a.estimates[shape]! - a.logMs) * (b.estimates[shape]! - b.logMs);
    }
    return sum;
  }

  varianceBetween(a: Knot, b: Knot): number {
    return Math.max(0, this.covariance(a, a) + this.covariance(b, b) - 2 * this.covariance(a, b));
  }

  /** Admits that the curve may have moved, by this covariance between any two knots. */
  loosen(covariance: (a: Knot, b: Knot) => number): void {
    for (const a of this.knots) for (const b of this.knots) a.covariances[b.index]! += covariance(a, b);
  }

  /** Corrects every shape by a reading, and favours the shapes that foresaw it. */
  update(at: Knot, logMs: number, noiseVariance: number, cold: number): void {
    const shared = [...at.covariances];
    const variance = shared[at.index]! + noiseVariance;
    const spread = Math.sqrt(variance);
    const errors = at.estimates.map((estimate, shape) => {
      const deviations = (logMs - estimate - cold * COLDNESS[shape]!) / spread;
      const plausible = Math.min(STALL_DEVIATIONS, deviations);
      this.#logOdds[shape]! -= plausible ** 2 / 2 + STALL_SLOPE * (deviations - plausible) * spread;
      return plausible * spread;
    });
    for (const { estimates, covariances, index } of this.knots) {
      const gain = shared[index]! / variance;
      for (let shape = 0; shape < SHAPE_COUNT; shape++) estimates[shape]! += gain * errors[shape]!;
      for (let other = 0; other < shared.length; other++) covariances[other]! -= gain * shared[other]!;
    }
    this.#reweigh();
  }

  /** Drops the knots that are most crowded for their distance from `focus`. The two ends stay. */
  thin(focus: Knot): void {
    const { knots } = this;
    const worth = ({ index, logSize }: Knot): number =>
      (knots[index + 1]!.logSize - knots[index - 1]!.logSize) / Math.abs(logSize - focus.logSize);
    while (knots.length > MOST_KNOTS) {
      const { index } = knots.slice(1, -1).reduce((least, knot) => (worth(knot) < worth(least) ? knot : least));
      knots.splice(index, 1);
      for (const [position, knot] of knots.entries()) {
        knot.covariances.splice(index, 1);
        knot.index = position;
      }
    }
  }

  #insert(index: number, size: number, shapes: number[], estimates: number[], covariances: number[]): Knot {
    const logMs = this.#average((shape) => estimates[shape]!);
    const logSize = Math.log(size);
    const knot = {
      size,
      logSize,
      shapes,
      estimates,
      covariances,
      index,
      logMs,
      readings: 0,
      confirmed: false,
      seenAtMs: 0,
    };
    for (const other of this.knots) {
      if (other.index >= index) other.index++;
      other.covariances.splice(index, 0, covariances[other.index]!);
    }
    this.knots.splice(index, 0, knot);
    return knot;
  }

  /** The knots on either side of a size, or twice the end knot that it lies beyond. */
  #around(size: number): [below: Knot, above: Knot] {
    const { knots } = this;
    const above = knots.find((knot) => knot.size >= size);
    return above ? [knots[Math.max(0, above.index - 1)]!, above] : [knots.at(-1)!, knots.at(-1)!];
  }

  #reweigh(): void {
    const top = Math.max(...this.#logOdds);
    let total = 0;
    this.#likely = [];
    for (let shape = 0; shape < SHAPE_COUNT; shape++) {
      const logOdds = (this.#logOdds[shape]! -= top);
      if (logOdds < -NEGLIGIBLE_LOG_ODDS) continue;
      this.#likely.push(shape);
      total += this.#weights[shape] = Math.exp(logOdds);
    }
    for (const shape of this.#likely) this.#weights[shape]! /= total;
    for (const knot of this.knots) knot.logMs = this.#average((shape) => knot.estimates[shape]!);
  }

  #average(valueOf: (shape: number) => number): number {
    let sum = 0;
    for (const shape of this.#likely) sum += this.#weights[shape]! * valueOf(shape);
    return sum;
  }
}
