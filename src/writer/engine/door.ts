import type { Parcel } from '../backlog/parcel.ts';
import type { Loss } from '../failures/loss.ts';
import type { Caller, DoorName } from '../tracing.ts';

/** How the doors differ, as far as the engine cares. */
export interface Traits {
  readonly name: DoorName;
  /** All its items come at once, and its caller receives the function's results. */
  readonly whole: boolean;
  /** Its batches mix the items of many callers, and run in the context of none. */
  readonly shared: boolean;
  /** It draws its items from a source, which it may always be waiting for. */
  readonly pulls: boolean;
  readonly defaultWaitMs: number;
}

export const TRAITS: Record<DoorName, Traits> = {
  call: { name: 'call', whole: true, shared: false, pulls: false, defaultWaitMs: 0 },
  add: { name: 'add', whole: false, shared: true, pulls: false, defaultWaitMs: 0 },
  consume: { name: 'consume', whole: false, shared: false, pulls: true, defaultWaitMs: 1000 },
};

/** What the engine needs from a door: how to call the function, and whom to tell what became of the items. */
export interface Door<T> {
  readonly traits: Traits;
  call(items: T[]): unknown;
  callersOf(parcel: Parcel<T>): ReadonlySet<Caller>;
  /** With `itemResults`, `values` has one value for each item of the parcel. */
  written(parcel: Parcel<T>, result: unknown, values: readonly unknown[] | undefined): void;
  /** The batch keeps its slot until this resolves. It must not reject. */
  lost(losses: readonly Loss<T>[]): Promise<void>;
  /** A batch has settled, with all its pieces, in this many calls of the function. */
  delivered?(calls: number): void;
  /** A slot is free, and no batch is ready for it. */
  refill?(): void;
}

export const NO_CALLERS: ReadonlySet<Caller> = new Set();
