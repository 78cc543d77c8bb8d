/**
 * How strongly a failure points at the size. An explicit refusal is `firm`. A timeout or a lost connection at an
 * untried size is `provisional`. What is `faint` counts only when it happens again.
 */
export type Strength = 'firm' | 'provisional' | 'faint';

export interface Suspicion {
  readonly size: number;
  readonly strength: Strength;
}

/** What the pieces of one split batch show about the sink's limit. */
export class Refusals {
  #suspicions: Suspicion[] = [];
  #largestWritten = 0;
  #knownTooLarge = Infinity;
  #oversizedItem = false;

  /** True when pieces this large keep being refused, so that this one can be split without being sent. */
  rulesOut(size: number): boolean {
    return size >= this.#knownTooLarge;
  }

  noteRefused(suspicion: Suspicion): void {
    if (this.#oversizedItem) return;
    // One huge item is in one line of pieces. A refusal on each side of a success is more likely a limit.
    const { size } = suspicion;
    const again = this.#largestWritten > 0 && size > this.#largestWritten && this.#smallestRefused() <= size + 1;
    if (again) this.#knownTooLarge = Math.min(this.#knownTooLarge, size);
    this.#suspicions.push(suspicion);
  }

  noteWritten(size: number): void {
    this.#largestWritten = Math.max(this.#largestWritten, size);
    if (this.#smallestRefused() > size) return;
    // A size that failed has now succeeded, so the trouble has passed, or lay in the items.
    this.noteOutage();
    this.#suspicions = this.#suspicions.filter((suspicion) => suspicion.size > size);
  }

  /** A failure that cannot be about size casts doubt on those that only might have been. */
  noteOutage(): void {
    this.#suspicions = this.#suspicions.filter(({ strength }) => strength === 'firm');
  }

  noteOversizedItem(): void {
    this.#oversizedItem = true;
    this.#suspicions = [];
    this.#knownTooLarge = Infinity;
  }

  /** The smallest refusal that only smaller pieces got past. */
  conclude(): Suspicion | undefined {
    if (!this.#largestWritten) return undefined;
    return this.#suspicions.filter(({ size }) => size > this.#largestWritten).sort((a, b) => a.size - b.size)[0];
  }

  #smallestRefused(): number {
    return this.#suspicions.reduce((least, { size }) => Math.min(least, size), Infinity);
  }
}
