/** A slot comes back after this many successes for each slot in use, so most rounds meet no refusal. */
const SUCCESSES_PER_SLOT = 4;

/** How hard a writer may press its sink: throttling halves the concurrency, and successes bring it back. */
export class Throttle {
  readonly #most: number;
  #concurrency: number;
  #successes = 0;
  #loweredAt = -Infinity;
  #pausedUntil = 0;

  constructor(concurrency: number) {
    this.#concurrency = this.#most = concurrency;
  }

  get concurrency(): number {
    return this.#concurrency;
  }

  get pausedUntil(): number {
    return this.#pausedUntil;
  }

  pause(durationMs: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + durationMs);
  }

  noteThrottled(batchStartedAt: number): void {
    this.#successes = 0;
    // Batches that were already in flight tell of the same overload.
    if (batchStartedAt <= this.#loweredAt) return;
    this.#concurrency = Math.ceil(this.#concurrency / 2);
    this.#loweredAt = performance.now();
  }

  noteSuccess(): void {
    if (this.#concurrency === this.#most || ++this.#successes < SUCCESSES_PER_SLOT * this.#concurrency) return;
    this.#concurrency++;
    this.#successes = 0;
  }
}
