import { type Change, ChangeDetector } from './change.ts';
import type { Knot } from './curve.ts';
import type { Reading } from './hold.ts';
import type { Comparison, Model } from './model.ts';
import type { Round } from './rounds.ts';

/** The share of timings taken to be lone outliers, at the least. Stalls are common, and lucky batches are not. */
const STALL_SHARE = 0.01;
const FLUKE_SHARE = 0.0002;
/** Exact timings are treated as if they scattered this much, so that a change of a few per cent starts no search. */
const LEAST_SPEED_SCATTER = 0.04;
const LEAST_SLOPE_SCATTER = 0.02;
/** Away from the best size, only an error of this many standard deviations says anything about the whole sink. */
const TELLING = 3;
/** A best size that is faster than expected, by this share and this many standard deviations, calls for a check. */
const DROP = 0.15;
const DROP_DEVIATIONS = 1;
/** A timing refutes the model if it is faster by this share, plus standard deviations: in a search, and in a check. */
const REFUTATION = 0.25;
const SEARCH_DEVIATIONS = 2;
const CHECK_DEVIATIONS = 3;
/** A hold needs this many rounds for its mean to be steady. The usual mean needs some holds, and remembers this many. */
const FEWEST_ROUNDS = 5;
const FEWEST_HOLDS = 4;
const USUAL_HOLDS = 30;

/** Looks out for a sink that no longer behaves as the model says. */
export class Watch {
  /** What the latest timing hints at, short of proof. */
  hint: Change | undefined;
  readonly #speed = new ChangeDetector(LEAST_SPEED_SCATTER, STALL_SHARE, FLUKE_SHARE);
  /** Sees trials that keep missing on one side, as when the best size moves and the speed at the old one does not. */
  readonly #slope = new ChangeDetector(LEAST_SLOPE_SCATTER, STALL_SHARE, STALL_SHARE);
  /** Sees a change that is too small for one round to show, in the means of holds against the usual mean. */
  readonly #drift = new ChangeDetector(LEAST_SPEED_SCATTER, STALL_SHARE, STALL_SHARE);
  #usual: { readonly size: number; logMs: number; holds: number } | undefined;

  /** Gives the change that this round proves, if any. */
  seeRound(
    round: Round,
    { error, doubt, deviation }: Comparison,
    model: Model,
    best: Knot,
    searching: boolean,
  ): Change | 'shifted' | undefined {
    const { hint } = this;
    this.hint = undefined;
    // The end of an array has a size that was last timed long ago, or never, so an error there is no news of the sink.
    if (round.partFull && model.curve.nearest(round.size).timings < FEWEST_ROUNDS) return undefined;
    const refutes = (deviations: number): boolean => error < -REFUTATION - deviations * deviation;
    if (searching ? refutes(SEARCH_DEVIATIONS) : hint === 'faster' && refutes(CHECK_DEVIATIONS)) return 'faster';

    const isTrial = round.size !== best.size && !round.partFull;
    if (isTrial && !hint && !searching && model.curve.nearest(round.size).timings) {
      if (this.#slope.observe(round.size > best.size ? error : -error, doubt)) return 'shifted';
    }
    const mayBeCliff = error > 0 && (round.size > best.size || (round.size === best.size && best.timings < 2));
    if (mayBeCliff || (isTrial && Math.abs(error) < TELLING * deviation)) return undefined;
    // A surprise loosens the model, which must not then excuse the next one at the size that it knows best.
    const excuse = searching || isTrial ? doubt : Math.min(doubt, model.noise.variance);
    const change = this.#speed.observe(error + model.excursion, excuse);
    this.hint = this.#speed.suspected;
    return change;
  }

  /** Gives the change that this reading proves, if any. */
  seeReading(reading: Reading, model: Model, best: Knot): Change | undefined {
    const { size, logMs, count } = reading;
    if (size !== best.size || !best.timings) return undefined;
    // A fall in the fixed cost barely shows at a large size, so even a modest speed-up there is a hint.
    const { error, deviation } = model.compare(reading, count);
    if (error < -Math.max(DROP, DROP_DEVIATIONS * deviation)) this.hint = 'faster';
    if (count < FEWEST_ROUNDS) return undefined;

    if (this.#usual?.size !== size) this.#usual = { size, logMs, holds: 0 };
    const usual = this.#usual;
    const drift = logMs - usual.logMs;
    usual.holds = Math.min(usual.holds + 1, USUAL_HOLDS);
    usual.logMs += drift / usual.holds;
    return usual.holds > FEWEST_HOLDS ? this.#drift.observe(drift, 0) : undefined;
  }

  /** Forgets the evidence for a change, once it has been acted on. */
  clear(): void {
    this.hint = undefined;
    this.#speed.clear();
    this.#slope.clear();
    this.#drift.clear();
    this.#usual = undefined;
  }
}
