import type { Caller } from '../tracing.ts';

/** The promise of one `add`. */
export interface Ticket {
  readonly resolve: (value: unknown) => void;
  readonly reject: (error: unknown) => void;
  readonly promise: Promise<unknown>;
  readonly caller: Caller | undefined;
}

/** Items and what is known about them, in columns. A shelf only ever grows, so parcels can share it. */
export interface Shelf<T> {
  readonly items: T[];
  /** Each item's place in its door's input: a list, or the first of consecutive places. */
  readonly positions: number[] | number;
  /** Empty, except for `add`. */
  readonly tickets: Ticket[];
}

/** Items that travel together. It is a view of a shelf, so cutting and splitting cost nothing per item. */
export class Parcel<T> {
  readonly #shelf: Shelf<T>;
  readonly #start: number;
  readonly size: number;

  constructor(shelf: Shelf<T>, start = 0, size = shelf.items.length - start) {
    this.#shelf = shelf;
    this.#start = start;
    this.size = size;
  }

  /** Positions rise along a parcel. */
  position(index = 0): number {
    return positionOn(this.#shelf, this.#start + index);
  }

  /** A fresh array each time. */
  items(): T[] {
    return this.#shelf.items.slice(this.#start, this.#start + this.size);
  }

  tickets(): Ticket[] {
    return this.#shelf.tickets.slice(this.#start, this.#start + this.size);
  }

  /** The first half holds whole units. */
  halves(unit: number): [Parcel<T>, Parcel<T>] {
    const size = Math.floor(Math.ceil(this.size / unit) / 2) * unit;
    return [new Parcel(this.#shelf, this.#start, size), new Parcel(this.#shelf, this.#start + size, this.size - size)];
  }

  select(indexes: readonly number[]): Parcel<T> {
    const { items, tickets } = this.#shelf;
    const from = <V>(column: V[]): V[] => indexes.map((index) => column[this.#start + index] as V);
    const positions = indexes.map((index) => this.position(index));
    return new Parcel({ items: from(items), positions, tickets: tickets.length ? from(tickets) : [] });
  }
}

export function positionOn({ positions }: Shelf<unknown>, index: number): number {
  return typeof positions === 'number' ? positions + index : (positions[index] ?? Infinity);
}
