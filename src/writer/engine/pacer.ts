/** Batches may follow one another for about twice this long before timers and I/O get their turn. */
const CHECK_EVERY_MS = 5;

/** Lets the event loop turn, which batches that never wait for I/O would otherwise put off. */
export class Pacer {
  #checkedAt = performance.now();
  #immediate: NodeJS.Immediate | undefined;
  #nextTurn: Promise<void> | undefined;

  /** What to wait for before the next batch, if the loop has not turned since the last check. */
  hold(): Promise<void> | undefined {
    const now = performance.now();
    if (now - this.#checkedAt < CHECK_EVERY_MS) return undefined;
    if (this.#nextTurn) return this.#nextTurn;
    this.#checkedAt = now;
    this.#nextTurn = new Promise((resolve) => {
      this.#immediate = setImmediate(() => {
        this.#nextTurn = undefined;
        resolve();
      });
    });
    return undefined;
  }

  stop(): void {
    clearImmediate(this.#immediate);
  }
}
