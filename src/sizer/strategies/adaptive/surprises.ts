import type { Curve, Knot } from './curve.ts';

/**
 * An error of this many standard deviations is not noise. Fewer will do where a new size is slow, since that only puts
 * it off. More are needed where one timing would overturn several, and make a lucky size the best.
 */
export const SURPRISE = 2.8;
const NEW_SURPRISE = 1.9;
const LUCKY_SURPRISE = 4.2;
/** Luck can only do that to a size whose throughput is within this share of the best. */
const RIVAL_GAP = 0.2;
/** How many slow timings in a row make a cliff: at a new size, and at one that has been fast. */
const STRIKES_IF_NEW = 2;
const STRIKES_IF_TIMED = 3;
/** The share of a fast surprise's variance that is put down to the whole sink, and that one timing leaves in doubt. */
const LEVEL_BLAME = 0.4;
const LONE_DOUBT = 0.16;
/** A slow size is tried again when avoiding it has cost this share of what its batch lost, up to so many batches. */
const STALL_PATIENCE = 0.8;
const LARGEST_LOSS = 10;
/** The share of throughput that avoiding a size is taken to cost, at the least. */
const LEAST_FORGONE = 0.02;

/** A size that was surprisingly slow: a stall, or a cliff. It is avoided until `debtMs` is paid off. */
interface Suspect {
  readonly size: number;
  readonly strikes: number;
  debtMs: number;
}

/** Decides what a timing that the curve did not foresee is evidence of: a stall, a cliff, or a change of speed. */
export class Surprises {
  readonly #curve: Curve;
  #suspect: Suspect | undefined;

  constructor(curve: Curve) {
    this.#curve = curve;
  }

  /** The size that is to be avoided for now, if there is one. */
  get avoided(): number | undefined {
    return this.#suspect && this.#suspect.debtMs > 0 ? this.#suspect.size : undefined;
  }

  /**
   * Makes room in the curve for what an error shows. Gives the variance by which the timing itself is to be
   * distrusted: 0 takes it at its word, and Infinity sets it aside.
   */
  explain(
    knot: Knot,
    best: Knot,
    { error, deviation }: { error: number; deviation: number },
    count: number,
    isNew: boolean,
  ): number {
    const slowSurprise = isNew ? NEW_SURPRISE : SURPRISE;
    const isRival = logRate(best) - logRate(knot) < RIVAL_GAP;
    const fastSurprise = isRival && knot.timings > 1 && count === 1 ? LUCKY_SURPRISE : SURPRISE;
    if (error <= slowSurprise * deviation && error >= -fastSurprise * deviation) {
      if (this.#suspect && knot.size >= this.#suspect.size) this.#suspect = undefined;
      return 0;
    }
    // The mean of a hold leaves stalls out, so the sink's speed has moved.
    if (count > 2) {
      this.#curve.loosen(error ** 2);
      return 0;
    }
    // These are stalls, unless they last, and that is for the change detector to find.
    if (knot === best ? knot.timings > 1 : error > 0 && knot.size < best.size) return error ** 2 / 2;
    return error < 0 ? this.#explainFast(knot, best, error) : this.#explainSlow(knot, error);
  }

  /** Pays off the debt with the throughput that some rounds at the best size have forgone. */
  wait(rounds: number, best: Knot): void {
    if (!this.#suspect || this.#suspect.debtMs <= 0) return;
    const logRates = this.#curve.knots.slice(best.index).map(logRate);
    const forgone = 1 - Math.exp(logRates[0]! - Math.max(...logRates)) + LEAST_FORGONE;
    this.#suspect.debtMs -= rounds * Math.exp(best.logMs) * forgone;
  }

  /** Below the best size, the fixed cost may have fallen. Above it, a cliff may be further off, or gone. */
  #explainFast(knot: Knot, best: Knot, error: number): number {
    const end = knot.timings ? Infinity : this.#nextTimed(knot);
    const slope = ({ logSize }: Knot): number =>
      Math.max(0, Math.min(1, (logSize - best.logSize) / (knot.logSize - best.logSize)));
    this.#curve.loosen(error ** 2, knot.size < best.size ? slope : between(knot.size, end));
    this.#curve.loosen(LEVEL_BLAME * error ** 2);
    return LONE_DOUBT * error ** 2;
  }

  #explainSlow(knot: Knot, error: number): number {
    const size = Math.min(knot.size, this.#suspect?.size ?? Infinity);
    const strikes = (this.#suspect?.strikes ?? 0) + 1;
    if (strikes < (knot.timings > 1 ? STRIKES_IF_TIMED : STRIKES_IF_NEW)) {
      const lostMs = Math.min(Math.expm1(error), LARGEST_LOSS) * Math.exp(knot.logMs);
      this.#suspect = { size, strikes, debtMs: STALL_PATIENCE * lostMs };
      return Infinity;
    }
    this.#suspect = undefined;
    this.#curve.loosen(error ** 2, between(size, this.#nextTimed(knot)));
    return 0;
  }

  #nextTimed({ size }: Knot): number {
    return this.#curve.knots.find((knot) => knot.timings && knot.size > size)?.size ?? Infinity;
  }
}

const logRate = ({ logSize, logMs }: Knot): number => logSize - logMs;
const between = (start: number, end: number) => (knot: Knot) => Number(knot.size >= start && knot.size < end);
