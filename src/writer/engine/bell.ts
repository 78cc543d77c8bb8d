/** Lets one loop sleep until there may be something to do. The loop wakes in its own async context, not the ringer's. */
export class Bell {
  #wake: (() => void) | undefined;

  get awaited(): boolean {
    return this.#wake !== undefined;
  }

  wait(): Promise<void> {
    return new Promise((resolve) => (this.#wake = resolve));
  }

  ring(): void {
    this.#wake?.();
    this.#wake = undefined;
  }
}
