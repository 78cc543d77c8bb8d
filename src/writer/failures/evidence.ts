import type { Retest } from '../../sizer/ceiling.ts';
import type { Sizer } from '../../sizer/sizer.ts';
import type { Suspicion } from './refusals.ts';

/** A part-full batch smaller than this is more often refused for one huge item than for their number. */
const FEW_ITEMS = 16;

/** Decides when failures amount to a ceiling: that takes a refusal, and then smaller batches succeeding. */
export class Evidence {
  readonly #sizer: Sizer;
  readonly #unit: number;
  #largestWritten = 0;
  /** A batch that could not be resent. Its evidence has to come from the batches that follow. */
  #lost: Suspicion | undefined;
  /** A size with one faint mark against it. */
  #doubted = Infinity;
  /** The size for other batches while one is trying a size that may well be refused. */
  #safeSize = Infinity;

  constructor(sizer: Sizer, unit: number) {
    this.#sizer = sizer;
    this.#unit = unit;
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
    if (size >= this.#doubted) this.#doubted = Infinity;
    const lost = this.#lost;
    this.#lost = undefined;
    // Each try above this ceiling would lose a batch.
    if (lost && size < lost.size) this.#learn(lost, 'never');
  }

  /** A batch was refused, and then its pieces were written. */
  noteRecovered(suspicion: Suspicion): void {
    const beyondDoubt = suspicion.strength !== 'provisional' && !this.hasSucceeded(suspicion.size);
    this.#learn(suspicion, beyondDoubt ? 'rarely' : 'soon');
  }

  /** A batch failed for good, perhaps for its size. A ceiling from this is never retested, so the bar is higher. */
  noteLost({ size, strength }: Suspicion, partFull: boolean): void {
    const mayBeOneItem = this.hasSucceeded(size) || (partFull && size < FEW_ITEMS);
    const firm = strength === 'firm' && (!mayBeOneItem || this.#lost?.strength === 'firm');
    this.#lost = {
      size: Math.min(size, this.#lost?.size ?? Infinity, firm ? Infinity : this.#doubted),
      strength: firm ? 'firm' : 'faint',
    };
  }

  noteOutage(): void {
    if (this.#lost?.strength !== 'firm') this.#lost = undefined;
  }

  #wholeUnits(size: number): number {
    return Math.max(1, Math.floor(size / this.#unit)) * this.#unit;
  }

  #learn({ size, strength }: Suspicion, retest: Retest): void {
    if (strength === 'faint' && size < this.#doubted) {
      this.#doubted = size;
      return;
    }
    this.#doubted = Infinity;
    this.#largestWritten = Math.min(this.#largestWritten, size - 1);
    this.#sizer.recordTooLarge({ size, retest });
  }
}
