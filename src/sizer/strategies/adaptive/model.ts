import { Curve, type Knot } from './curve.ts';
import type { Reading } from './hold.ts';
import { Noise } from './noise.ts';
import type { Odds } from './odds.ts';
import type { Round } from './rounds.ts';
import { SHAPES } from './shapes.ts';
import { Surprises } from './surprises.ts';

/** Even exact timings are taken to scatter this much, since the curve between knots is not exact. */
const LEAST_SCATTER = 0.015;
/** How far the speed of the whole sink wanders in one round, as a share of the noise variance. */
const DRIFT_SHARE = 0.015;
/** How far the slope of the curve wanders in one round, and how far it may have moved when the speed has. */
const TILT_DRIFT = 0.0018;
const TILT_PER_MOVE = 0.3;
/** Noise alone moves the speed by up to this many of its standard deviations. */
const NOISE_MOVE = 0.9;
/**
 * A sink that has changed once may well change again. Its slope gains this variance for each share by which the job's
 * age grows, up to this share in one round.
 */
const VOLATILITY = 0.025;
const LARGEST_AGEING = 0.05;
/** The slope wanders within this many e-folds of the best size. */
const TILT_REACH = 2;
/** The share of a cold start that is left after each round, and for how many rounds it counts at all. */
const COLD_FADE = 0.57;
const COLD_ROUNDS = 7;
/** A warm-up is irregular: each round may be off by this share of the whole, and that doubt fades more slowly. */
const COLD_DOUBT = 0.25;
const COLD_DOUBT_FADE = 0.87;
/** The usual speed is that of about this many rounds, and of this many once the best size has moved by this share. */
const USUAL_ROUNDS = 100;
const USUAL_ROUNDS_KEPT = 6;
const SAME_SIZE = 0.15;
/** A knot needs this many timings before a move in its duration is put down to the sink's speed. */
const WELL_TIMED = 4;
/** Concurrency that differs by more than e to this power may change every duration in proportion. */
const SAME_CONCURRENCY = 0.4;
/** A timing further than this factor from every knot gets a knot of its own. */
const NEAR = 1.25;
/** A second batch that is no larger, and yet takes this many times as long, shows the first timing to be a fluke. */
const FLUKE = 7;

/** A timing against what was expected. All are in logs. */
export interface Comparison {
  /** How much slower the timing was. */
  readonly error: number;
  /** The variance of the expectation. */
  readonly doubt: number;
  /** The standard deviation of the error, from doubt and noise together. */
  readonly deviation: number;
}

/** What is known of one sink since it last changed: the curve, and how it goes stale. */
export class Model {
  readonly curve: Curve;
  readonly noise: Noise;
  readonly surprises: Surprises;
  smallestTimed = Infinity;
  largestTimed = 0;
  /** Time spent on batches. Half of it outlives a change, as a sign of how long the job may go on. */
  elapsedMs: number;
  /** How much slower than usual the sink has lately been, as a log. */
  excursion = 0;
  readonly #hasChanged: boolean;
  #rounds = 0;
  #usual = { logSize: 0, rounds: 0 };
  #concurrency = 1;

  constructor(odds: Odds, beforeChange?: Model) {
    this.curve = new Curve(odds);
    this.noise = beforeChange?.noise ?? new Noise(LEAST_SCATTER);
    this.surprises = new Surprises(this.curve);
    this.elapsedMs = (beforeChange?.elapsedMs ?? 0) / 2;
    this.#hasChanged = beforeChange !== undefined;
  }

  /** `count` is how many rounds the timing is the mean of. */
  compare({ size, logMs, concurrency }: Round, count: number): Comparison {
    const { curve } = this;
    const doubt = curve.variance(curve.nearest(size)) + this.#crowding(concurrency) + this.#cold(COLD_FADE) ** 2;
    return { error: logMs - curve.logMsAt(size), doubt, deviation: Math.sqrt(doubt + this.noise.variance / count) };
  }

  /** Every later size is judged against the first timing, so one that was far too fast would make a cliff of them. */
  refutesFirstTiming({ size, logMs }: Round): boolean {
    if (this.#hasChanged || this.#rounds !== 1 || size > this.largestTimed) return false;
    return logMs - this.curve.logMsAt(this.largestTimed) > Math.log(FLUKE);
  }

  learn(reading: Reading, best: Knot): void {
    const { curve } = this;
    const { size, count, concurrency } = reading;
    const nearest = curve.nearest(size);
    const knot = Math.max(size / nearest.size, nearest.size / size) > NEAR ? curve.knotAt(size) : nearest;
    const comparison = this.compare(reading, count);
    if (concurrency !== this.#concurrency) curve.loosen(this.#crowding(concurrency));
    this.#concurrency = concurrency;

    const before = best.logMs;
    const unexplained = this.surprises.explain(knot, best, comparison, count, size > this.largestTimed);
    if (unexplained < Infinity) {
      const variance = Math.max(unexplained, this.noise.variance / count);
      curve.update(knot, knot.logMs + comparison.error, variance, this.#cold(COLD_FADE));
      knot.timings += count;
      this.smallestTimed = Math.min(this.smallestTimed, size);
      this.largestTimed = Math.max(this.largestTimed, size);
    }
    this.elapsedMs += count * Math.exp(knot.logMs);
    // A cliff that seems to have gone stays due for another try.
    if (comparison.error > -comparison.deviation) knot.timedAtMs = this.elapsedMs;
    const move = best.timings >= WELL_TIMED ? best.logMs - before : 0;
    this.#age(count, best, move);
    this.#noteMove(count, best, move);
    this.surprises.wait(count, best);
  }

  /** Lets what is known grow stale, by the rounds that have passed and by how far the best size's duration moved. */
  #age(rounds: number, best: Knot, move: number): void {
    const { curve } = this;
    const cold = this.#cold(COLD_DOUBT_FADE);
    const warming = cold && cold * COLD_DOUBT * curve.odds.mean((shape) => SHAPES[shape]!.coldness);
    curve.loosen(rounds * DRIFT_SHARE * this.noise.variance + warming ** 2);

    const realMove = Math.max(0, Math.abs(move) - NOISE_MOVE * Math.sqrt(this.noise.variance));
    const volatility = this.#hasChanged
      ? VOLATILITY * Math.min(LARGEST_AGEING, Math.exp(best.logMs) / this.elapsedMs)
      : 0;
    curve.loosen(rounds * (TILT_DRIFT ** 2 + volatility) + (TILT_PER_MOVE * realMove) ** 2, ({ logSize }) =>
      Math.max(-TILT_REACH, Math.min(TILT_REACH, logSize - best.logSize)),
    );
    this.#rounds += rounds;
  }

  #noteMove(rounds: number, { logSize }: Knot, move: number): void {
    // A size often becomes the best by luck, so its first moves are no news of the sink.
    if (Math.abs(logSize - this.#usual.logSize) > SAME_SIZE) {
      this.#usual = { logSize, rounds: Math.min(this.#usual.rounds, USUAL_ROUNDS_KEPT) };
    }
    this.#usual.rounds = Math.min(this.#usual.rounds + rounds, USUAL_ROUNDS);
    this.excursion = (this.excursion + move) * (1 - 1 / this.#usual.rounds) ** rounds;
  }

  /** How much of a cold start is left, from 1 down to 0. */
  #cold(fade: number): number {
    return this.#hasChanged || this.#rounds >= COLD_ROUNDS ? 0 : fade ** this.#rounds;
  }

  /** The variance that a change of concurrency adds to every duration. */
  #crowding(concurrency: number): number {
    if (concurrency === this.#concurrency) return 0;
    return Math.max(0, Math.abs(Math.log(concurrency / this.#concurrency)) - SAME_CONCURRENCY) ** 2;
  }
}
