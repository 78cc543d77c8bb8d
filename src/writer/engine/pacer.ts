/** How long batches may follow one another before timers and I/O get their turn. */
const LONGEST_TURN_MS = 10;

/** Watches for the next turn of the event loop, which batches that never wait for I/O would otherwise put off. */
export class Pacer {
  readonly #onTurn: () => void;
  #immediate: NodeJS.Immediate | undefined;
  #since = 0;

  constructor(onTurn: () => void) {
    this.#onTurn = onTurn;
  }

  /** False when the next batch must wait for `onTurn`. */
  allowsBatch(now: number): boolean {
    return !this.#immediate || now - this.#since < LONGEST_TURN_MS;
  }

  noteBatch(now: number): void {
    if (this.#immediate) return;
    this.#since = now;
    this.#immediate = setImmediate(() => {
      this.#immediate = undefined;
      this.#onTurn();
    });
  }

  stop(): void {
    clearImmediate(this.#immediate);
    this.#immediate = undefined;
  }
}
