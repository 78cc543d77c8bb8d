import type { Bounds, Mode, Plan, Reason, Sample, Setting, Tuner } from '../../strategy.ts';
import { itemsPerSecond } from '../../throughput.ts';
import { candidates } from './candidates.ts';
import { ChangeDetector } from './change.ts';
import { approachCliff, chooseBest, chooseTrial, merit } from './choice.ts';
import type { Knot } from './curve.ts';
import { Model } from './model.ts';
import { Noise } from './noise.ts';
import { type Round, Rounds } from './rounds.ts';

const FIRST_SIZE = 16;
const FIRST_HORIZON = 98.8;
const HORIZON_GROWTH = 1.83;
const LONGEST_HORIZON = 3000;
const QUIET_ROUNDS = 4;
const LONGEST_SEARCH = 40;
const SHORT_HOLD = 8;
const LONG_HOLD = 16;
const RESTART_SHRINK = 4;
const SHIFT_GAIN = 0.08;
const CHECK_SHRINK = 4;

export class AdaptiveTuner implements Tuner {
  readonly #bounds: Bounds;
  readonly #targetMs: number;
  readonly #rounds = new Rounds();
  readonly #noise = new Noise();
  readonly #detector = new ChangeDetector();
  #model: Model | undefined;
  #best!: Knot;
  #size: number;
  #mode: Mode = 'searching';
  #reason: Reason | undefined;
  #elapsedMs = 0;
  #searched = 0;
  #quiet = 0;
  #held: number[] = [];
  #heldSize = 0;
  #hold = 0;
  #doubt = 0;
  #settledSize = 0;
  #shown: number | undefined;
  #step = 0;
  #rate = 0;
  #heldBy: Plan['heldBy'];

  constructor({ bounds, initialBatchSize }: Setting, targetMs: number) {
    this.#bounds = bounds;
    this.#targetMs = targetMs;
    this.#size = bounds.fit(initialBatchSize ?? FIRST_SIZE);
  }

  plan(): Plan {
    return {
      mode: this.#mode,
      reason: this.#reason,
      batchSize: this.#size,
      bestBatchSize: this.#shown,
      itemsPerSecond: this.#rate,
      step: this.#step,
      heldBy: this.#heldBy,
    };
  }

  rebound(): void {
    if (this.#model) this.#decide(this.#model, false);
    else this.#size = this.#bounds.fit(this.#size);
  }

  record(sample: Sample): void {
    const round = this.#rounds.add(sample, this.#size);
    if (!round) return;
    if (!this.#model) return this.#begin(round, 'cold');
    const model = this.#model;
    const { curve } = model;
    const { size, logMs } = round;
    this.#elapsedMs += Math.exp(logMs);

    const holding = this.#hold > 0;
    const knot = holding ? this.#best : curve.nearest(size);
    if (
      size >= curve.knots[0]!.size &&
      (holding || knot.readings) &&
      (size <= this.#best.size || logMs < curve.logMsAt(size))
    ) {
      const doubt =
        holding && size === knot.size ? this.#doubt : curve.covariance(curve.nearest(size), curve.nearest(size));
      const change = this.#detector.observe(
        logMs - curve.logMsAt(size) + model.excursion,
        doubt + this.#noise.variance,
      );
      if (change) {
        this.#search(change);
        return this.#begin(round, 'warm');
      }
    }
    if (holding) {
      const held = this.#held;
      if (!held.length) this.#heldSize = size;
      if (size === this.#heldSize) {
        if (held.length) this.#noise.learn((logMs - held.at(-1)!) / Math.SQRT2, 0);
        held.push(logMs);
      }
      const { suspected } = this.#detector;
      if (--this.#hold > 0 && suspected !== 'faster') return;
      if (suspected === 'slower' && held.length < 2 * LONG_HOLD) return void this.#hold++;
      held.sort((a, b) => a - b);
      const middle = held.slice(held.length >> 2, held.length - (held.length >> 2));
      const mean = middle.reduce((a, b) => a + b) / middle.length;
      model.learn({ size: this.#heldSize, logMs: mean, count: held.length }, this.#best);
      this.#decide(model, true);
    } else {
      model.learn({ size, logMs, count: 1 }, this.#best);
      if (round.stale && ++this.#hold2 < 16) return;
      this.#hold2 = 0;
      this.#decide(model, this.#mode === 'searching' && (this.#size === this.#best.size || size < this.#size));
    }
  }
  #hold2 = 0;

  #search(reason: Reason): void {
    if (this.#mode !== 'searching') this.#reason = reason;
    this.#mode = 'searching';
    this.#searched = this.#quiet = this.#hold = 0;
  }

  #begin(round: Round, start: 'cold' | 'warm'): void {
    const model = (this.#model = new Model(this.#bounds.fit(round.size), this.#noise, this.#model));
    this.#elapsedMs = 0;
    this.#best = model.curve.knots[0]!;
    model.curve.knotAt(Math.max(1, Math.round(round.size)));
    model.learn({ ...round, count: 1 }, this.#best);
    this.#decide(model, true);
    if (start === 'warm') this.#ask(model.curve.nearest(this.#bounds.fit(round.size / RESTART_SHRINK)).size);
  }

  #ask(size: number): void {
    if (size !== this.#size) this.#rounds.restart();
    this.#size = this.#bounds.fit(size);
  }

  #decide(model: Model, mayTry: boolean): void {
    const { curve } = model;
    const bounds = this.#bounds;
    const centre = curve.knotAt(bounds.fit(this.#best.size));
    curve.thin(centre);
    const { knots, longest } = candidates(model, centre, bounds, this.#targetMs);
    const best = (this.#best = chooseBest(knots));
    const horizon = Math.min(
      LONGEST_HORIZON,
      FIRST_HORIZON + (HORIZON_GROWTH * this.#elapsedMs) / Math.exp(best.logMs),
    );
    const tryNow = mayTry && (best.readings > 0 || best.size < model.largestMeasured * 1.5);
    const { suspected } = this.#detector;
    const trial =
      suspected === 'faster' && this.#size === best.size
        ? curve.nearest(bounds.fit(best.size / CHECK_SHRINK))
        : tryNow && suspected !== 'slower'
          ? (approachCliff(model, best, bounds, horizon) ?? chooseTrial(model, knots, best, horizon))
          : undefined;
    const wasTrial = !mayTry;
    this.#ask((trial ?? best).size);

    if (this.#mode === 'searching') {
      if (mayTry) this.#quiet = trial || best !== centre ? 0 : this.#quiet + 1;
      if (this.#quiet >= QUIET_ROUNDS || ++this.#searched >= LONGEST_SEARCH) {
        this.#mode = 'surveillance';
        this.#reason = 'settled';
        this.#settledSize = best.size;
      }
    } else if (
      best.readings > 1 &&
      merit(best) - merit(curve.nearest(this.#settledSize)) >
        SHIFT_GAIN + 1.5 * Math.sqrt(curve.varianceBetween(best, curve.nearest(this.#settledSize)))
    ) {
      this.#search('shifted');
    }
    this.#hold = this.#mode === 'surveillance' && !trial ? (wasTrial ? SHORT_HOLD : LONG_HOLD) : 0;
    this.#held = [];
    this.#doubt = curve.covariance(best, best);

    const measured = chooseBest([curve.nearest(Math.min(model.largestMeasured, best.size))]);
    const shown = this.#shown;
    if (shown === undefined || shown > bounds.max || merit(measured) - merit(curve.nearest(shown)) > 0.02)
      this.#shown = bounds.fit(measured.size);
    this.#rate = itemsPerSecond(this.#shown!, Math.exp(curve.logMsAt(this.#shown!)));
    const stray = Math.abs(this.#size - this.#shown!) || Math.ceil(this.#step / 2);
    if (stray > 2 * this.#step || stray <= Math.ceil(this.#step / 2)) this.#step = stray;
    const beyond = merit(chooseBest(curve.knots.slice(best.index))) - merit(best);
    this.#heldBy =
      best === longest && beyond > 0.01
        ? 'duration'
        : best.size === bounds.max && best.readings > 3 && beyond > 0.1
          ? 'max'
          : undefined;
  }
}
