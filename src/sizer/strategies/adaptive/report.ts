import type { Bounds, Mode, Plan, Reason } from '../../strategy.ts';
import { itemsPerSecond } from '../../throughput.ts';
import { merit } from './choice.ts';
import type { Knot } from './curve.ts';
import type { Model } from './model.ts';

/** A search ends after this many rounds in a row with nothing worth trying, or after this many in all. */
const QUIET_ROUNDS = 4;
const LONGEST_SEARCH = 25;
/** The best size has shifted if it gains this much, plus standard deviations, within this many holds and trials. */
const SHIFT_GAIN = 0.08;
const SHIFT_DEVIATIONS = 2;
const SHIFT_WINDOW = 40;
/** The share of a trial's distance from the best size that still counts towards the step one round later. */
const STEP_FADE = 0.7;
/** In a search, a size is announced as the best once it leads by this many standard deviations. */
const ANNOUNCED_LEAD = 0.5;
/** The maximum holds the size back from when larger sizes promise the first gain, until it falls to the second. */
const HELD_GAIN = 0.12;
const FREED_GAIN = 0.08;
/** That promise is a guess until sizes this factor apart are timed. It applies from this share of the maximum. */
const SLOPE_SPAN = 1.5;
const NEAR_MAX = 0.9;

export interface Decision {
  readonly best: Knot;
  /** The size to use next, and whether it is a trial. */
  readonly size: number;
  readonly trying: boolean;
  readonly atTarget: boolean;
}

/** What is reported. Events come from changes in it, so each figure moves only when the move means something. */
export class Report implements Plan {
  mode: Mode = 'searching';
  reason: Reason | undefined;
  batchSize: number;
  bestBatchSize: number | undefined;
  itemsPerSecond = 0;
  step = 0;
  heldBy: Plan['heldBy'];
  readonly #bounds: Bounds;
  #rounds = 0;
  #decisions = 0;
  #quietRounds = 0;
  /** The best size that moves are measured from: when it last moved far, settled, or was last looked at. */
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
    const wasSearching = this.mode === 'searching';
    if (wasSearching) this.#settleIfDone(model, decision);
    else this.#searchIfShifted(model, decision);
    this.#noteBest(model, best);
    if (wasSearching && this.mode === 'surveillance') this.#closeStep(model, best);
    else this.#noteStep(Math.abs(size - best.size), this.bestBatchSize !== shown);
    this.#noteLimit(model, decision);
  }

  #settleIfDone({ surprises }: Model, { best, trying }: Decision): void {
    this.#quietRounds = trying || surprises.avoided !== undefined ? 0 : this.#quietRounds + 1;
    // A best size that has doubled or halved is still on its way, and earns the search more time.
    if (best.size > 2 * this.#anchorSize || best.size < this.#anchorSize / 2) {
      this.#anchorSize = best.size;
      this.#quietRounds = 0;
      this.#rounds /= 2;
    }
    if (this.#quietRounds < QUIET_ROUNDS && ++this.#rounds < LONGEST_SEARCH) return;
    this.mode = 'surveillance';
    this.reason = 'settled';
    this.#anchorSize = best.size;
  }

  #searchIfShifted(model: Model, { best, atTarget }: Decision): void {
    // A size that follows the target duration, or that improves by degrees, needs no search.
    const followsTarget = atTarget && this.heldBy === 'duration';
    if (!followsTarget && this.#leads(model, best, this.#anchorSize, SHIFT_GAIN, SHIFT_DEVIATIONS)) {
      this.search('shifted');
    } else if (followsTarget || ++this.#decisions % SHIFT_WINDOW === 0) {
      this.#anchorSize = best.size;
    }
  }

  #leads({ curve }: Model, knot: Knot, size: number, gain: number, deviations: number): boolean {
    const other = curve.nearest(size);
    return (
      knot !== other && knot.timings > 0 && merit(knot) - merit(other) > gain + deviations * curve.spread(knot, other)
    );
  }

  /** Only a size that has been timed is named as the best. */
  #noteBest(model: Model, best: Knot): void {
    const { curve, largestTimed } = model;
    const timed = curve.knots.findLast((knot) => knot.timings && knot.size <= best.size) ?? best;
    const shown = this.bestBatchSize ?? Infinity;
    const outdated = this.mode === 'surveillance' || shown > Math.min(2 * timed.size, this.#bounds.max);
    const replaced = outdated || this.#leads(model, timed, shown, 0, ANNOUNCED_LEAD);
    const size = this.#bounds.fit(replaced ? Math.min(timed.size, largestTimed) : shown);
    this.bestBatchSize = size;
    this.itemsPerSecond = itemsPerSecond(size, Math.exp(curve.logMsAt(size)));
  }

  /** In a search the step falls by halves, and grows again only around a new best size. */
  #noteStep(distance: number, bestMoved: boolean): void {
    this.#stray = Math.max(distance, this.#stray * STEP_FADE);
    const stray = Math.ceil(this.#stray);
    const mayGrow = bestMoved || !this.step || this.mode === 'surveillance';
    if (stray <= this.step / 2 || (mayGrow && stray > this.step)) this.step = stray;
  }

  /** A search ends with the best size placed to within half the gap to its neighbour. */
  #closeStep({ curve }: Model, { index, size }: Knot): void {
    const gap = size - (curve.knots[index - 1]?.size ?? 0);
    this.#stray = this.step = Math.min(this.step, Math.ceil(gap / 2));
  }

  #noteLimit({ curve, smallestTimed }: Model, { best, atTarget }: Decision): void {
    const gain = Math.max(...curve.knots.slice(best.index).map(merit)) - merit(best);
    const known = best.timings > 2 && smallestTimed <= best.size / SLOPE_SPAN;
    const nearMax = best.size >= this.#bounds.max * NEAR_MAX;
    if (atTarget && gain > 0) this.heldBy = 'duration';
    else this.heldBy = nearMax && known && gain > (this.heldBy ? FREED_GAIN : HELD_GAIN) ? 'max' : undefined;
  }
}
