import { checkOptions, positive, share, wholeNumber } from '../../rules.ts';
import type { Bounds, Plan, Reason, Sample, Setting, Strategy, Tuner } from '../strategy.ts';
import { itemsPerSecond } from '../throughput.ts';

export interface HillClimbOptions {
  /**
   * Batches in each trial. More evens out noise, and lengthens the search.
   * @default 20
   */
  readonly testSize?: number | undefined;
  /**
   * The first step, in items.
   * @default 500
   */
  readonly stepSize?: number | undefined;
  /**
   * The share of throughput that may be lost before the search restarts. At 0, noise alone restarts it.
   * @default 0.1
   */
  readonly tolerance?: number | undefined;
}

const FIRST_SIZE = 2500;
const STEP_DECAY = 0.9;
const SMALLEST_STEP = 100;
const SURVEILLANCE_CYCLE = 1000;
/** Equal timings, summed over cycles of different lengths, differ by this much. */
const ROUNDING = 1e-9;

type Phase =
  | { readonly mode: 'searching'; readonly reason?: Reason; readonly direction: 1 | -1 }
  | { readonly mode: 'surveillance'; readonly reason: 'settled' };

/**
 * The rule of CrateDB's Batch Size Automator. Try the best size so far plus or minus a step; after a worse cycle,
 * shrink the step and turn round; once the step is small, hold the best size and watch it.
 */
export function hillClimb(options: HillClimbOptions = {}): Strategy {
  checkOptions(options, { testSize: wholeNumber(1), stepSize: positive, tolerance: share });
  const { testSize = 20, stepSize = 500, tolerance = 0.1 } = options;
  return { start: (setting) => new HillClimb(setting, testSize, stepSize, tolerance) };
}

class HillClimb implements Tuner {
  readonly #bounds: Bounds;
  readonly #testSize: number;
  readonly #firstStep: number;
  readonly #tolerance: number;
  #phase: Phase = { mode: 'searching', direction: 1 };
  #step: number;
  #best: { readonly size: number; readonly rate: number } | undefined;
  #cycle = { size: 0, batches: 0, elapsedMs: 0 };
  #lastMax: number;

  constructor(
    { bounds, initialBatchSize = FIRST_SIZE }: Setting,
    testSize: number,
    stepSize: number,
    tolerance: number,
  ) {
    this.#bounds = bounds;
    this.#testSize = testSize;
    this.#step = this.#firstStep = Math.max(stepSize, bounds.unit);
    this.#tolerance = tolerance;
    this.#lastMax = bounds.max;
    this.#beginCycle(initialBatchSize);
  }

  plan(): Plan {
    return {
      mode: this.#phase.mode,
      reason: this.#phase.reason,
      batchSize: this.#cycle.size,
      bestBatchSize: this.#best?.size,
      itemsPerSecond: this.#best?.rate ?? 0,
      step: this.#step,
      heldBy: (this.#best ?? this.#cycle).size >= this.#bounds.max ? 'max' : undefined,
    };
  }

  record({ size, durationMs }: Sample): void {
    const cycle = this.#cycle;
    // A part-full or late batch says nothing about the size on trial.
    if (size !== cycle.size) return;
    cycle.elapsedMs += durationMs;
    const length = this.#phase.mode === 'searching' ? this.#testSize : SURVEILLANCE_CYCLE;
    if (++cycle.batches < length) return;

    const result = { size, rate: itemsPerSecond(size * length, cycle.elapsedMs) };
    const best = this.#best ?? { size, rate: 0 };
    const better = result.rate > best.rate * (1 + ROUNDING);
    if (better) this.#best = result;

    if (this.#phase.mode === 'searching') {
      if (better) this.#tryStep(size, this.#phase.direction);
      else this.#turnRound(best.size, this.#phase.direction);
    } else if (result.rate < best.rate * (1 - this.#tolerance - ROUNDING)) {
      this.#best = result;
      this.#restart('slower');
      this.#tryStep(size, 1);
    } else {
      this.#beginCycle(size);
    }
  }

  rebound(): void {
    const { max } = this.#bounds;
    const bestSize = this.#best?.size ?? 0;
    const freed = this.#phase.mode === 'surveillance' && bestSize === this.#lastMax && max > bestSize;
    this.#lastMax = max;
    if (bestSize > max) {
      this.#best = undefined;
      this.#restart('ceiling');
      this.#beginCycle(max);
    } else if (freed) {
      this.#restart('ceiling');
      this.#tryStep(bestSize, 1);
    } else if (this.#bounds.fit(this.#cycle.size) !== this.#cycle.size) {
      this.#beginCycle(this.#cycle.size);
    }
  }

  #restart(reason: Reason): void {
    this.#phase = { mode: 'searching', reason, direction: 1 };
    this.#step = this.#firstStep / 2;
  }

  #tryStep(from: number, direction: 1 | -1): void {
    const size = this.#bounds.fit(from + direction * Math.max(this.#step, this.#bounds.unit));
    // A trial that a bound makes impossible counts as worse.
    if (size === from) return this.#turnRound(from, direction);
    this.#phase = { mode: 'searching', reason: this.#phase.reason, direction };
    this.#beginCycle(size);
  }

  #turnRound(bestSize: number, direction: 1 | -1): void {
    this.#step *= STEP_DECAY;
    if (this.#step >= SMALLEST_STEP) return this.#tryStep(bestSize, direction === 1 ? -1 : 1);
    this.#phase = { mode: 'surveillance', reason: 'settled' };
    this.#beginCycle(bestSize);
  }

  #beginCycle(size: number): void {
    this.#cycle = { size: this.#bounds.fit(size), batches: 0, elapsedMs: 0 };
  }
}
