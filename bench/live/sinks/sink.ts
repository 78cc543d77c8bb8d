/** A place to write that one contender has to itself. */
export interface Table {
  write(ids: number[]): Promise<unknown>;
  /** Asks the server how many rows were written. */
  count(): Promise<number>;
}

/** A running server. Its tables take rows at a rate that hardly depends on how many they hold. */
export interface Store {
  /** Makes the table with this number, in its starting state. */
  create(slot: number): Promise<Table>;
  /** Drops every table, and finishes the work that writing them left for later. */
  clear(): Promise<unknown>;
  stop(): Promise<unknown>;
}

export interface Sink {
  readonly title: string;
  /** What is true of its `write`. */
  readonly declaration: { readonly atomicBatches: true } | { readonly idempotent: true };
  /** Where the sweep ends: at the most that a batch may hold, or well past the peak. */
  readonly largestSwept: number;
  /** A part of the long job would be faster than all of it, so every contender writes every row. */
  readonly slowsAsItFills?: true;
  /** Whether it is also timed with several batches in flight. */
  readonly concurrent?: boolean;
  start(): Promise<Store>;
}
