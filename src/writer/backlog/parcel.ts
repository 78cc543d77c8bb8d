import type { Caller } from '../tracing.ts';

/** Settles the promise of one `add`. It is the bare `resolve` function, since what a waiting item holds is its cost. */
export interface Ticket {
  (value: unknown): void;
  origin?: Caller;
}

const NO_TICKETS: readonly Ticket[] = [];

/** Items that travel together. */
export class Parcel<T> {
  /** One for each item that came through `add`, and else none. */
  readonly tickets: readonly Ticket[];
  readonly #items: readonly T[];
  readonly #positions: readonly number[] | number;

  /** `positions` are the items' places in their door's input: a rising list, or the first of consecutive places. */
  constructor(items: readonly T[], positions: readonly number[] | number, tickets = NO_TICKETS) {
    this.#items = items;
    this.#positions = positions;
    this.tickets = tickets;
  }

  get size(): number {
    return this.#items.length;
  }

  position(index = 0): number {
    return typeof this.#positions === 'number' ? this.#positions + index : (this.#positions[index] ?? Infinity);
  }

  /** A fresh array each time. */
  items(): T[] {
    return this.#items.slice();
  }

  /** The first half holds whole units. */
  halves(unit: number): [Parcel<T>, Parcel<T>] {
    const middle = Math.floor(Math.ceil(this.size / unit) / 2) * unit;
    return [this.#slice(0, middle), this.#slice(middle, this.size)];
  }

  select(indexes: readonly number[]): Parcel<T> {
    const from = <V>(column: readonly V[]): V[] => (column.length ? indexes.map((index) => column[index] as V) : []);
    const positions = indexes.map((index) => this.position(index));
    return new Parcel(from(this.#items), positions, from(this.tickets));
  }

  #slice(start: number, end: number): Parcel<T> {
    const positions = typeof this.#positions === 'number' ? this.position(start) : this.#positions.slice(start, end);
    return new Parcel(this.#items.slice(start, end), positions, this.tickets.slice(start, end));
  }
}
