import { Parcel, positionOn, type Shelf, type Ticket } from './parcel.ts';

/** Items that may share a batch, oldest first. */
export class Line<T> {
  #shelf: Shelf<T>;
  #weights: number[] = [];
  #head = 0;
  #weight = 0;

  /** Without a list of positions, they are consecutive. */
  constructor(items: T[] = [], positions: number[] | number = 0) {
    this.#shelf = { items, positions, tickets: [] };
  }

  get size(): number {
    return this.#shelf.items.length - this.#head;
  }

  get weight(): number {
    return this.#weight;
  }

  position(index = 0): number {
    return positionOn(this.#shelf, this.#head + index);
  }

  push(item: T, position: number, weight: number | undefined, ticket: Ticket | undefined): void {
    const { items, positions, tickets } = this.#shelf;
    if (this.#head > 0 && this.#head >= items.length / 2) {
      this.#dropTaken();
      return this.push(item, position, weight, ticket);
    }
    items.push(item);
    if (typeof positions !== 'number') positions.push(position);
    if (ticket) tickets.push(ticket);
    if (weight === undefined) return;
    this.#weights.push(weight);
    this.#weight += weight;
  }

  weightOf(start: number, end: number): number {
    let sum = 0;
    if (this.#weights.length) for (let i = start; i < end; i++) sum += this.#weights[this.#head + i] ?? 0;
    return sum;
  }

  take(size: number): Parcel<T> {
    const parcel = new Parcel(this.#shelf, this.#head, size);
    this.#weight -= this.weightOf(0, size);
    this.#head += size;
    if (this.size === 0) this.#dropTaken();
    return parcel;
  }

  /** Starts a new shelf, since parcels in flight still look at the old one. */
  #dropTaken(): void {
    const { items, positions, tickets } = this.#shelf;
    const head = this.#head;
    this.#shelf = {
      items: items.slice(head),
      positions: typeof positions === 'number' ? positions + head : positions.slice(head),
      tickets: tickets.slice(head),
    };
    this.#weights = this.#weights.slice(head);
    this.#head = 0;
    // Summed afresh, so that rounding errors do not build up.
    this.#weight = this.weightOf(0, this.size);
  }
}
