import type { Lane } from '../engine/lane.ts';
import { BatchError } from '../errors.ts';
import { type Failure, type Loss, listItems, outsideFailure } from '../failures/loss.ts';

/** The account of one array call or one `consume`: it goes on past items that `deadLetter` takes, and else stops. */
export class Account<T> {
  written = 0;
  deadLettered = 0;
  readonly #lane: Lane<T>;
  /** Lost, and not taken by `deadLetter`. */
  readonly #losses = new Set<Loss<T>>();

  constructor(lane: Lane<T>) {
    this.#lane = lane;
  }

  /** Every earlier item is written or dead-lettered. */
  get offset(): number {
    let offset = this.#lane.settledBefore;
    for (const { parcel } of this.#losses) offset = Math.min(offset, parcel.position());
    return offset;
  }

  async enter(losses: readonly Loss<T>[]): Promise<void> {
    const { engine } = this.#lane;
    for (const loss of losses) this.#losses.add(loss);
    for (const loss of losses) {
      if (!loss.isolated || !engine.settings.deadLetter) this.#lane.stop(loss);
      if (this.#lane.stopped.failure) return;
      try {
        if (!(await engine.deadLetter(loss, false))) return;
      } catch (error) {
        return this.#lane.stop(outsideFailure(error));
      }
      this.#losses.delete(loss);
      this.deadLettered += loss.parcel.size;
    }
  }

  toError({ error, kind }: Failure, results: unknown[]): BatchError<T> {
    const { written, deadLettered, offset } = this;
    return new BatchError({ cause: error, kind, written, deadLettered, offset, results, ...listItems(this.#losses) });
  }
}
