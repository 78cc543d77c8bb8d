import type { Sample } from '../../strategy.ts';

/** A timing of 0 comes from a clock that counts whole milliseconds. */
const UNDER_ONE_TICK_MS = 0.5;
/** Timings outside this range are faults of the clock. */
const SHORTEST_MS = 1e-5;
const LONGEST_MS = 1e9;

export interface Round {
  readonly size: number;
  readonly logMs: number;
  /** True for a late timing of a size that is no longer asked for. */
  readonly stale: boolean;
}

/**
 * Turns timings into evidence. A batch in flight with others takes on some of their time, so a lone large batch looks
 * fast. Such timings count only once the earlier size has drained, and then as the mean of one round of batches.
 */
export class Rounds {
  #drained = 0;
  #batches = 0;
  #items = 0;
  #ms = 0;
  #concurrency = 0;

  /** Starts afresh, because another size is asked for. */
  restart(): void {
    this.#drained = 0;
    this.#batches = this.#items = this.#ms = this.#concurrency = 0;
  }

  add({ size, durationMs, concurrency, partFull }: Sample, asked: number): Round | undefined {
    const stale = !partFull && size < asked ? true : size > asked;
    if (concurrency > 1 && (stale || ++this.#drained < concurrency)) return undefined;
    this.#batches++;
    this.#items += size;
    this.#ms += Math.min(LONGEST_MS, Math.max(SHORTEST_MS, durationMs || UNDER_ONE_TICK_MS));
    this.#concurrency += concurrency;
    if (this.#batches < this.#concurrency / this.#batches) return undefined;
    const round = { size: this.#items / this.#batches, logMs: Math.log(this.#ms / this.#batches), stale };
    this.#batches = this.#items = this.#ms = this.#concurrency = 0;
    return round;
  }
}
