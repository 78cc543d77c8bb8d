import { guarded } from '../../emitter.ts';
import type { Retest } from '../../sizer/ceiling.ts';
import type { SizerSettings } from '../../sizer/options.ts';
import type { Refusal, Sizer } from '../../sizer/sizer.ts';
import type { Suspicion } from './refusals.ts';

/** A ceiling below this would cost most of the throughput, and a batch this small is more often lost to chance. */
const SMALL_BATCH = 128;
/** A timeout or a lost connection with fewer items than this is not put down to their number at all. */
const TINY_BATCH = 8;

/** A suspected size, and how many times it must fail, with smaller batches succeeding between, to become a ceiling. */
interface Charge {
  readonly size: number;
  readonly strikesNeeded: number;
}

/** Decides when failures amount to a ceiling: that takes a refusal, and then smaller batches succeeding. */
export class Evidence {
  readonly #sizer: Sizer;
  readonly #teach: (refusal: Refusal) => void;
  readonly #unit: number;
  readonly #smallBelow: number;
  #largestWritten = 0;
  /** A batch that could not be resent. Its evidence has to come from the batches that follow. */
  #lost: (Charge & { readonly refused: boolean }) | undefined;
  /** The smallest size with strikes against it, until a batch that large succeeds. */
  #doubted = { size: Infinity, strikes: 0 };
  /** The size for other batches while one is trying a size that may well be refused. */
  #safeSize = Infinity;

  constructor(sizer: Sizer, { unit, fixedSize, initialBatchSize }: SizerSettings) {
    this.#sizer = sizer;
    this.#teach = guarded((refusal) => sizer.recordTooLarge(refusal));
    this.#unit = unit;
    // A size that the user chose is not small to them.
    this.#smallBelow = Math.min(SMALL_BATCH, fixedSize || initialBatchSize || Infinity);
  }

  /** The largest size to use while a trial or a lost batch awaits its evidence. */
  get cap(): number {
    return this.#lost ? Math.min(this.#safeSize, this.#wholeUnits(this.#lost.size / 2)) : this.#safeSize;
  }

  /** Near a ceiling, one batch at a time tries a new size. True means that this one does, until `endTrial`. */
  beginTrial(size: number): boolean {
    const { ceiling } = this.#sizer.state;
    if (ceiling === undefined || this.#safeSize < Infinity) return false;
    const safeSize = this.#wholeUnits(Math.min(ceiling, Math.max(this.#largestWritten, ceiling / 2)));
    if (size > safeSize) this.#safeSize = safeSize;
    return size > safeSize;
  }

  endTrial(): void {
    this.#safeSize = Infinity;
  }

  hasSucceeded(size: number): boolean {
    return size <= this.#largestWritten;
  }

  noteWritten(size: number): void {
    this.#largestWritten = Math.max(this.#largestWritten, size);
    if (size >= this.#doubted.size) this.#doubted = { size: Infinity, strikes: 0 };
    const lost = this.#lost;
    this.#lost = undefined;
    // Each try above this ceiling would lose a batch.
    if (lost && size < lost.size) this.#strike(lost, 'never');
  }

  /** A batch was refused, and then its pieces were written. */
  noteRecovered({ size, strength }: Suspicion): void {
    const beyondDoubt = strength !== 'provisional' && !this.hasSucceeded(size);
    this.#strike({ size, strikesNeeded: strength === 'faint' ? 2 : 1 }, beyondDoubt ? 'rarely' : 'soon');
  }

  /** A batch failed for good, perhaps for its size. A ceiling from this is never retested, so the bar is higher. */
  noteLost({ size, strength }: Suspicion): void {
    const refused = strength === 'firm';
    if (!refused && size < TINY_BATCH) return;
    const mayBeChance = size < this.#smallBelow || this.hasSucceeded(size);
    // One oversized item cannot be in two batches.
    const strikesNeeded = refused && this.#lost?.refused ? 1 : (refused ? 1 : 2) + Number(mayBeChance);
    this.#lost = {
      size: Math.min(size, this.#lost?.size ?? Infinity, strikesNeeded > 1 ? this.#doubted.size : Infinity),
      strikesNeeded,
      refused,
    };
  }

  noteOutage(): void {
    if (!this.#lost?.refused) this.#lost = undefined;
  }

  #wholeUnits(size: number): number {
    return Math.max(1, Math.floor(size / this.#unit)) * this.#unit;
  }

  #strike({ size, strikesNeeded }: Charge, retest: Retest): void {
    // Strikes against a larger size say nothing about this one.
    const strikes = size < this.#doubted.size ? 1 : this.#doubted.strikes + 1;
    this.#doubted = { size: Math.min(size, this.#doubted.size), strikes };
    if (strikes < strikesNeeded) return;
    this.#doubted = { size: Infinity, strikes: 0 };
    this.#largestWritten = Math.min(this.#largestWritten, size - 1);
    this.#teach({ size, retest });
  }
}
