import type { Failure } from '../failures/loss.ts';

/** Ends waits early, once and for good. It is on every batch's path, where an `AbortSignal` costs too much. */
export class Tripwire {
  #failure: Failure | undefined;
  #waiters: Set<(value: undefined) => void> | undefined;

  /** The first reason that it was tripped for. */
  get failure(): Failure | undefined {
    return this.#failure;
  }

  trip(failure: Failure): void {
    this.#failure ??= failure;
    for (const resolve of this.#waiters ?? []) resolve(undefined);
    this.#waiters = undefined;
  }

  /** Settles as `work` does, or with `undefined` once tripped. */
  race<V>(work: Promise<V>): Promise<V | undefined> {
    return new Promise((resolve, reject) => {
      if (this.#failure) resolve(undefined);
      else (this.#waiters ??= new Set()).add(resolve);
      const end =
        <A>(settle: (result: A) => void) =>
        (result: A): void => {
          this.#waiters?.delete(resolve);
          settle(result);
        };
      work.then(end(resolve), end(reject));
    });
  }

  async sleep(durationMs: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await this.race(new Promise((resolve) => (timer = setTimeout(resolve, durationMs))));
    clearTimeout(timer);
  }
}
