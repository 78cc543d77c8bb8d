import { warn } from '../../warn.ts';
import type { Engine } from '../engine/engine.ts';
import { BatchError } from '../errors.ts';
import { type Loss, listItems } from '../failures/loss.ts';

/**
 * Hands failed `add`s to `deadLetter`. Their promises may be ignored, so if `deadLetter` throws, the items wait here
 * for `flush` or `close` to report them.
 */
export class DeadLetterOffice<T> {
  readonly #engine: Engine<T>;
  readonly #underWay = new Set<Promise<void>>();
  #returned: { readonly cause: unknown; readonly losses: Loss<T>[]; size: number } | undefined;
  #lastReport: BatchError<T> | undefined;

  constructor(engine: Engine<T>) {
    this.#engine = engine;
  }

  /** Never rejects. */
  post(loss: Loss<T>): Promise<void> {
    const posted = this.#engine
      .deadLetter(loss, true)
      .catch((error: unknown) => this.keep(loss, error))
      .then(() => void this.#underWay.delete(posted));
    this.#underWay.add(posted);
    return posted;
  }

  /** Waits for what has been posted so far. */
  async settled(): Promise<void> {
    await Promise.all(this.#underWay);
  }

  /** The items that came back since the last report. */
  takeReturned(): Loss<T>[] {
    const losses = this.#returned?.losses ?? [];
    this.#returned = undefined;
    return losses;
  }

  /** Throws if items came back since the last report, or with `ever`, at any time. */
  report({ ever }: { readonly ever: boolean }): void {
    if (this.#returned) {
      const { cause } = this.#returned;
      this.#lastReport = new BatchError({ cause, kind: 'fatal', ...listItems(this.takeReturned()) });
      throw this.#lastReport;
    }
    if (ever && this.#lastReport) throw this.#lastReport;
  }

  /** Holds items that `deadLetter` did not take. */
  keep(loss: Loss<T>, cause: unknown): void {
    if (!this.#returned) {
      this.#returned = { cause, losses: [], size: 0 };
      // A service may not flush for days.
      const listed = `up to maxPending (${this.#engine.settings.maxPending}) of the items`;
      warn(
        'DEAD_LETTER_FAILED',
        `deadLetter failed. The next flush() or close() rejects with the reason and ${listed}`,
      );
    }
    if (this.#returned.size >= this.#engine.settings.maxPending) return;
    this.#returned.size += loss.parcel.size;
    this.#returned.losses.push(loss);
  }
}
