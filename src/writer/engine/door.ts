import type { Parcel } from '../backlog/parcel.ts';
import type { Loss } from '../failures/loss.ts';
import type { Caller, DoorName } from '../tracing.ts';

/** What the engine needs from a door: how to call the function, and whom to tell what became of the items. */
export interface Door<T> {
  readonly name: DoorName;
  call(items: T[]): unknown;
  callersOf(parcel: Parcel<T>): ReadonlySet<Caller>;
  /** With `itemResults`, `values` has one value for each item of the parcel. */
  written(parcel: Parcel<T>, result: unknown, values: readonly unknown[] | undefined): void;
  /** The batch keeps its slot until this resolves. It must not reject. */
  lost(losses: readonly Loss<T>[]): Promise<void>;
  /** A batch has settled, with all its pieces, in this many calls of the function. */
  delivered?(calls: number): void;
  /** Now is a good time to bring in more items. */
  refill?(): void;
}

export const NO_CALLERS: ReadonlySet<Caller> = new Set();
