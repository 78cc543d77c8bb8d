import type { Bounds, Mode, Plan, Reason } from '../../strategy.ts';
import { itemsPerSecond } from '../../throughput.ts';
import { merit } from './choice.ts';
import type { Knot } from './curve.ts';
import type { Model } from './model.ts';

/** A search ends after this many rounds in a row with nothing worth trying, or this many since the size last soared. */
const QUIET_ROUNDS = 4;
const LONGEST_SEARCH = 25;
/** The best size has shifted when it beats the one that was settled on by this much, plus standard deviations. */
const SHIFT_GAIN = 0.08;
const SHIFT_DEVIATIONS = 2;
/** The share of a trial's distance from the best size that still counts towards the step one round later. */
const STEP_FADE = 0.7;
/** A limit holds the size back once larger sizes promise the first gain, and until they promise less than the second. */
const HELD_GAIN = 0.12;
const FREED_GAIN = 0.08;

export interface Decision {
  readonly best: Knot;
  /** The size to use next, and whether it is a trial. */
  readonly size: number;
  readonly trying: boolean;
  readonly atTarget: boolean;
}

/** What is reported. Events come from changes in it, so each figure moves only when the move means something. */
export class Progress implements Plan {
  mode: Mode = 'searching';
  reason: Reason | undefined;
  batchSize: number;
  bestBatchSize: number | undefined;
  itemsPerSecond = 0;
  step = 0;
  heldBy: Plan['heldBy'];
  readonly #bounds: Bounds;
  #rounds = 0;
  #quietRounds = 0;
  #anchorSize = 0;
  #stray = 0;

  constructor(batchSize: number, bounds: Bounds) {
    this.batchSize = batchSize;
    this.#bounds = bounds;
  }

  search(reason: Reason): void {
    this.mode = 'searching';
    this.reason = reason;
    this.#rounds = this.#quietRounds = this.step = 0;
  }

  note(model: Model, decision: Decision): void {
    const shown = this.bestBatchSize;
    const { best, size } = decision;
    this.batchSize = size;
    if (this.mode === 'searching') this.#settleIfDone(decision, model.surprises.avoided !== undefined);
    else if (this.heldBy === 'duration' && decision.atTarget) this.#anchorSize = best.size;
    else if (this.#leads(model, best, this.#anchorSize, SHIFT_GAIN, SHIFT_DEVIATIONS)) this.search('shifted');
    this.#noteBest(model, best);
    this.#noteStep(Math.abs(size - best.size), this.bestBatchSize !== shown);
    this.#noteLimit(model, decision);
  }

  #settleIfDone({ best, trying }: Decision, waiting: boolean): void {
    this.#quietRounds = trying || waiting ? 0 : this.#quietRounds + 1;
    if (best.size > 2 * this.#anchorSize || best.size < this.#anchorSize / 2) {
      this.#anchorSize = best.size;
      this.#quietRounds = 0;
      this.#rounds >>= 1;
    }
    if (this.#quietRounds < QUIET_ROUNDS && ++this.#rounds < LONGEST_SEARCH) return;
    this.mode = 'surveillance';
    this.reason = 'settled';
    this.#anchorSize = best.size;
  }

  #leads({ curve }: Model, knot: Knot, size: number, gain: number, deviations: number): boolean {
    const other = curve.nearest(size);
    return (
      knot !== other && knot.timings > 0 && merit(knot) - merit(other) > gain + deviations * curve.spread(knot, other)
    );
  }

  #noteBest(model: Model, best: Knot): void {
    const { curve, largestTimed } = model;
    const timed = curve.knots.findLast((knot) => knot.timings && knot.size <= best.size) ?? best;
    const shown = this.bestBatchSize ?? Infinity;
    const outdated = this.mode === 'surveillance' || shown > Math.min(2 * timed.size, this.#bounds.max);
    const size = this.#bounds.fit(
      outdated || this.#leads(model, timed, shown, 0, 0.5) ? Math.min(timed.size, largestTimed) : shown,
    );
    this.bestBatchSize = size;
    this.itemsPerSecond = itemsPerSecond(size, Math.exp(curve.logMsAt(size)));
  }

  #noteStep(distance: number, bestMoved: boolean): void {
    this.#stray = Math.max(distance, this.#stray * STEP_FADE);
    const stray = Math.ceil(this.#stray);
    const mayGrow = bestMoved || !this.step || this.mode === 'surveillance';
    if (stray <= this.step / 2 || (mayGrow && stray > this.step)) this.step = stray;
  }

  #noteLimit({ curve, smallestTimed }: Model, { best, atTarget }: Decision): void {
    const gain = Math.max(...curve.knots.slice(best.index).map(merit)) - merit(best);
    // The gain is a guess until timings of sizes well apart give the curve a slope.
    const known = best.timings > 2 && smallestTimed <= best.size / 1.5;
    const nearMax = best.size >= this.#bounds.max * 0.9;
    if (atTarget && gain > 0) this.heldBy = 'duration';
    else this.heldBy = nearMax && known && gain > (this.heldBy ? FREED_GAIN : HELD_GAIN) ? 'max' : undefined;
  }
}
