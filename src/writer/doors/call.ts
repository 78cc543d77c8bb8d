import { Parcel } from '../backlog/parcel.ts';
import { type Door, NO_CALLERS, TRAITS, type Traits } from '../engine/door.ts';
import type { Engine } from '../engine/engine.ts';
import { Lane } from '../engine/lane.ts';
import { type Loss, outsideFailure, unsent } from '../failures/loss.ts';
import type { Caller } from '../tracing.ts';
import { Account } from './account.ts';

/** The door for one array: its batches hold its items only, and run in its caller's context. */
export class Call<T> implements Door<T> {
  readonly traits: Traits = TRAITS.call;
  readonly #engine: Engine<T>;
  readonly #self: unknown;
  readonly #args: readonly unknown[];
  readonly #lane: Lane<T>;
  readonly #account: Account<T>;
  readonly #batchResults: { readonly position: number; readonly result: unknown }[] = [];
  #itemValues: unknown[] | undefined;

  constructor(engine: Engine<T>, self: unknown, args: readonly unknown[]) {
    this.#engine = engine;
    this.#self = self;
    this.#args = args;
    this.#lane = new Lane(engine, this);
    this.#account = new Account(this.#lane);
  }

  async write(items: readonly T[]): Promise<unknown[]> {
    const lane = this.#lane;
    if (this.#engine.settings.itemResults) this.#itemValues = Array<unknown>(items.length).fill(undefined);
    this.#engine.ledger.accept(items.length);
    try {
      lane.backlog.load(items);
    } catch (error) {
      const { accepted } = lane.backlog;
      const rest = new Parcel(items.slice(accepted), accepted);
      await lane.lose([unsent(rest, outsideFailure(error))]);
    }
    lane.seal();
    await lane.start();

    const results =
      this.#itemValues ?? this.#batchResults.sort((a, b) => a.position - b.position).map(({ result }) => result);
    if (lane.stopped.failure) throw this.#account.toError(lane.stopped.failure, results);
    return results;
  }

  call(items: T[]): unknown {
    return this.#engine.fn.call(this.#self, items, ...this.#args);
  }

  callersOf(): ReadonlySet<Caller> {
    return NO_CALLERS;
  }

  written(parcel: Parcel<T>, result: unknown, values: readonly unknown[] | undefined): void {
    this.#account.written += parcel.size;
    if (values) this.#place(parcel, (index) => values[index]);
    else this.#batchResults.push({ position: parcel.position(), result });
  }

  lost(losses: readonly Loss<T>[]): Promise<void> {
    for (const { parcel, error, isolated } of losses) if (isolated) this.#place(parcel, () => error);
    return this.#account.enter(losses);
  }

  #place(parcel: Parcel<T>, valueAt: (index: number) => unknown): void {
    const values = this.#itemValues;
    if (values) for (let index = 0; index < parcel.size; index++) values[parcel.position(index)] = valueAt(index);
  }
}
