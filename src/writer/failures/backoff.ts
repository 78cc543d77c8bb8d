import type { WriterSettings } from '../options.ts';

/** The waits of one batch, from a failure until it next makes progress. */
export class Backoff {
  readonly #retry: WriterSettings<unknown>['retry'];
  readonly #random: () => number;
  readonly #endsAt: number;
  #waits = 0;

  constructor(retry: WriterSettings<unknown>['retry'], random: () => number) {
    this.#retry = retry;
    this.#random = random;
    this.#endsAt = performance.now() + retry.forMs;
  }

  /** False when the time is up, or will be before the sink is willing. */
  allows(retryAfterMs = 0): boolean {
    const leftMs = this.#endsAt - performance.now();
    return leftMs > 0 && retryAfterMs <= leftMs;
  }

  /** Between half and all of a doubling delay, so that writers which failed together do not return together. */
  nextDelayMs(): number {
    const { baseMs, maxMs } = this.#retry;
    const fullMs = Math.min(maxMs, Math.max(baseMs, 1) * 2 ** this.#waits++);
    const jitteredMs = (fullMs * (1 + this.#random())) / 2;
    return Math.max(1, Math.ceil(Math.min(jitteredMs, this.#endsAt - performance.now())));
  }
}
