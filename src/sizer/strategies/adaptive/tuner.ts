import type { Bounds, Plan, Sample, Setting, Tuner } from '../../strategy.ts';
import { oddsAfterChange } from './aftermath.ts';
import { candidates } from './candidates.ts';
import type { Change } from './change.ts';
import { chooseBest, chooseTrial } from './choice.ts';
import type { Knot } from './curve.ts';
import { Hold, type Reading } from './hold.ts';
import { Model } from './model.ts';
import { Odds } from './odds.ts';
import { Report } from './report.ts';
import { type Round, Rounds } from './rounds.ts';
import { SURPRISE } from './surprises.ts';
import { Watch } from './watch.ts';

/** A first batch that is too small loses one round trip. One that is too large can lose a hundred. */
const FIRST_SIZE = 32;
/** In surveillance, the best size is held for this many rounds after a trial, and for this many when none is due. */
const SHORT_HOLD = 8;
const LONG_HOLD = 16;
/** A best size this many times larger than any timed is a trial in itself. */
const UNTRIED = 1.8;
/**
 * How many times smaller than the best size the next batch is, on a hint of change. A much smaller one shows whether
 * the fixed cost has fallen. A somewhat smaller one confirms a slowdown in less time, and loses little after a stall.
 */
const CHECK_FASTER = 4;
const CHECK_SLOWER = 1.7;

/** What comes next: a `trial` if one is worthwhile, a `rest` at the best size, or a check on a hint of change. */
type Move = 'trial' | 'rest' | Change;

interface Search {
  readonly model: Model;
  best: Knot;
}

/** Passes timings through the parts in turn, and asks for the size that they choose. index.ts has the map. */
export class AdaptiveTuner implements Tuner {
  readonly #bounds: Bounds;
  readonly #targetMs: number;
  readonly #report: Report;
  readonly #rounds = new Rounds();
  readonly #watch = new Watch();
  #hold = new Hold(1);
  /** Unset until the first timing, which keeps `start` cheap. */
  #search: Search | undefined;

  constructor({ bounds, initialBatchSize = FIRST_SIZE }: Setting, targetMs: number) {
    this.#bounds = bounds;
    this.#targetMs = targetMs;
    this.#report = new Report(bounds.fit(initialBatchSize), bounds);
  }

  plan(): Plan {
    const { mode, reason, batchSize, bestBatchSize, itemsPerSecond, step, heldBy } = this.#report;
    return { mode, reason, batchSize, bestBatchSize, itemsPerSecond, step, heldBy };
  }

  rebound(): void {
    if (this.#search) this.#decide(this.#search, 'rest');
    else this.#report.batchSize = this.#bounds.fit(this.#report.batchSize);
  }

  record(sample: Sample): void {
    const round = this.#rounds.add(sample);
    if (!round) return;
    if (!this.#search) return this.#begin(new Model(new Odds()), round, 'trial');
    const { model, best } = this.#search;
    const watch = this.#watch;

    const comparison = model.compare(round, 1);
    const { error, doubt, deviation } = comparison;
    if (model.refutesFirstTiming(round)) return this.#begin(new Model(new Odds()), round, 'trial');
    model.noise.learn(error, doubt);
    const sudden = watch.seeRound(round, comparison, model, best, this.#report.mode === 'searching');
    const reading = this.#hold.add(round, error > SURPRISE * deviation, watch.hint !== undefined);
    const change = sudden ?? (reading && watch.seeReading(reading, model, best));
    if (change) {
      watch.clear();
      this.#report.search(change);
      // Whatever has changed, the first question is whether the fixed cost has.
      this.#begin(new Model(oddsAfterChange(model.curve, best.size, round), model), round, 'faster');
    } else if (reading) {
      model.learn(reading, best);
      // Trials alternate with the best size, so that a drift in speed is not blamed on the size.
      const wasTrial = this.#report.batchSize !== best.size && !reading.partFull;
      this.#decide(this.#search, watch.hint ?? (wasTrial ? 'rest' : 'trial'), reading);
    }
  }

  #begin(model: Model, round: Round, move: Move): void {
    const reading = { ...round, count: 1 };
    this.#search = { model, best: model.curve.knotAt(round.size) };
    model.learn(reading, this.#search.best);
    this.#decide(this.#search, move, reading);
  }

  #decide(search: Search, move: Move, reading?: Reading): void {
    const { model } = search;
    const bounds = this.#bounds;
    const report = this.#report;
    const asked = report.batchSize;
    const incumbent = model.curve.knotAt(bounds.fit(search.best.size));
    model.curve.thin(incumbent);
    const { knots, longest } = candidates(model, incumbent, bounds, this.#targetMs);
    const best = (search.best = chooseBest(model.curve, knots, incumbent, report.mode));

    // Where demand ends the batches, only smaller sizes can be tried, and nothing is gained by asking for less.
    const demand = reading?.partFull ? reading.size : Infinity;
    const wanted = demand > FIRST_SIZE ? this.#trial(move, model, knots, best, incumbent) : undefined;
    const trial = wanted && wanted.size < demand ? wanted : undefined;
    const offer = best.size >= demand ? Math.max(best.size, Math.min(asked, longest?.size ?? asked)) : best.size;
    const size = trial?.size ?? offer;

    if (size !== asked) this.#rounds.leave(asked);
    report.note(model, { best, size, trying: trial !== undefined, atTarget: best === longest });
    const brief = report.mode === 'searching' || trial || (best.timings < 2 && best.size < demand);
    this.#hold = new Hold(brief ? 1 : move === 'rest' ? SHORT_HOLD : LONG_HOLD);
  }

  #trial(move: Move, model: Model, knots: readonly Knot[], best: Knot, incumbent: Knot): Knot | undefined {
    if (move === 'rest') return undefined;
    if (move === 'trial') {
      return best.size > model.largestTimed * UNTRIED ? undefined : chooseTrial(model, knots, best, this.#bounds);
    }
    const size = incumbent.size / (move === 'faster' ? CHECK_FASTER : CHECK_SLOWER);
    return knots.findLast((knot) => knot.size <= size) ?? knots[0];
  }
}
