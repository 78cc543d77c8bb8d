import { Curve, type Knot } from './curve.ts';
import type { Noise } from './noise.ts';

/** How far the speed of the whole sink wanders in one batch, as a share of the noise variance. */
const DRIFT_SHARE = 0.032;
/** Cold code and connections speed up fast: the variance of that after the first batch, and how it fades. */
const WARM_UP = 0.0234;
const COLD_FADE = 0.63;
const COLD_DOUBT = 0.1;
const STALL_PATIENCE = 0.612;
const LEAST_FORGONE = 0.02;
const LEVEL_BLAME = 0.405;
const OUTLIER_DAMP = 4;
const EXCURSION_FADE = 0.01;
const WARM_UP_FADE = 0.5;
/** An error of this many standard deviations is a stall or a cliff, not noise. */
const SURPRISE = 2.81;
/** The share of a surprise that a single timing leaves in doubt. */
const LONE_DOUBT = 0.4;
/** How far the slope of the curve wanders in one batch, and how far it moves for each move of the level. */
const TILT_DRIFT = 0.00142;
const TILT_PER_LEVEL = 0.226;

export interface Reading {
  readonly size: number;
  readonly logMs: number;
  /** How many timings it sums up. */
  readonly count: number;
}

/** Decides what a reading is evidence of: noise, a stall, a cliff, or a sink that has drifted. */
export class Model {
  readonly curve: Curve;
  readonly noise: Noise;
  largestMeasured = 0;
  excursion = 0;
  #coldness = 0;
  #warmUp: number;

  constructor(size: number, noise: Noise, before?: Model) {
    this.curve = new Curve(size, before?.curve);
    this.noise = noise;
    this.#coldness = before ? 0 : 1;
    this.#warmUp = before ? 0 : WARM_UP;
  }

  suspect: { knot: Knot; error: number; debt: number } | undefined;
  elapsedMs = 0;

  learn({ size, logMs, count }: Reading, best: Knot): void {
    const { curve, noise } = this;
    const knot = curve.nearest(size);
    const cold = this.#coldness;
    this.#coldness *= COLD_FADE;
    const error = logMs - curve.logMsAt(size);
    const doubt = curve.covariance(knot, knot);
    let noiseVariance = noise.variance / count;
    const surprising = error ** 2 > SURPRISE ** 2 * (doubt + noiseVariance + (error < 0 ? cold ** 2 * COLD_DOUBT : 0));
    const settledHere = knot === best && knot.readings > 1;
    knot.seenAtMs = this.elapsedMs += count * Math.exp(Math.min(logMs, knot.logMs + 2));

    if (count === 1 && cold < 0.3) noise.learn(error, doubt);
    if (surprising && count > 1) {
      curve.loosen(() => error ** 2);
    } else if (surprising && settledHere) {
      noiseVariance = (error / SURPRISE) ** 2 * OUTLIER_DAMP;
    } else if (
      surprising &&
      error > 0 &&
      !(
        this.suspect &&
        (this.suspect.knot === knot ||
          (knot.size > this.largestMeasured && this.suspect.knot.size > this.largestMeasured))
      )
    ) {
      this.suspect = { knot, error, debt: STALL_PATIENCE * (Math.exp(error) - 1) * Math.exp(knot.logMs) };
      return;
    } else if (surprising) {
      this.#allowStep(knot, best, error ** 2);
      if (error < 0 || knot.readings) curve.loosen(() => LEVEL_BLAME * error ** 2);
      if (error < 0) noiseVariance = Math.max(noiseVariance, (LONE_DOUBT * error) ** 2);
      else this.suspect = undefined;
    } else if (
      this.suspect &&
      (this.suspect.knot === knot ||
        (this.suspect.knot.size > this.largestMeasured && knot.size > this.suspect.knot.size))
    ) {
      this.suspect = undefined;
    }
    if (this.suspect && this.suspect.debt > 0) {
      const beyond =
        Math.max(...curve.knots.slice(best.index).map((k) => k.logSize - k.logMs)) - (best.logSize - best.logMs);
      this.suspect.debt -= count * Math.exp(best.logMs) * (1 - Math.exp(-beyond) + LEAST_FORGONE);
    }
    const before = best.logMs;
    curve.update(knot, knot.logMs + error, noiseVariance, cold);
    knot.readings += count;
    this.largestMeasured = Math.max(this.largestMeasured, size);
    this.excursion =
      this.excursion * (1 - EXCURSION_FADE) ** count +
      (best.readings > 3 && knot === best && cold < 0.1 ? best.logMs - before : 0);
    this.#age(count, best, count > 1 ? best.logMs - before : 0);
  }

  /** Lets the curve take a step somewhere between `knot` and the nearest measured size on the side of the best. */
  #allowStep(knot: Knot, best: Knot, variance: number): void {
    const { knots } = this.curve;
    const upward = knot.size >= best.size;
    const from = upward ? knot.index - 1 : knots.findLastIndex((other) => other.readings && other.size < knot.size);
    const to = upward
      ? (knots.find((other) => other.readings && other.size > knot.size)?.index ?? Infinity)
      : knot.index + 1;
    const moves = ({ index }: Knot): boolean => index > from && index < to;
    this.curve.loosen((a, b) => (moves(a) && moves(b) ? variance : 0));
  }

  #age(batches: number, best: Knot, levelMove: number): void {
    const level = batches * DRIFT_SHARE * this.noise.variance + this.#warmUp;
    const tilt = batches * TILT_DRIFT ** 2 + (TILT_PER_LEVEL * levelMove) ** 2;
    const lean = this.curve.knots.map(({ logSize }) => Math.max(-2, Math.min(2, logSize - best.logSize)));
    this.curve.loosen((a, b) => level + tilt * lean[a.index]! * lean[b.index]!);
    this.#warmUp *= WARM_UP_FADE;
  }
}
