import { Column } from './column.ts';
import { Parcel, type Ticket } from './parcel.ts';

/** Items that may share a batch, oldest first. */
export class Line<T> {
  readonly #items = new Column<T>();
  /** Each item's position, or where they are consecutive, that of the first. */
  #positions: Column<number> | number;
  #tickets: Column<Ticket> | undefined;
  #weights: Column<number> | undefined;
  #size = 0;
  #weight = 0;

  constructor({ consecutive }: { readonly consecutive: boolean }) {
    this.#positions = consecutive ? 0 : new Column();
  }

  get size(): number {
    return this.#size;
  }

  get weight(): number {
    return this.#weight;
  }

  position(index = 0): number {
    return typeof this.#positions === 'number' ? this.#positions + index : (this.#positions.at(index) ?? Infinity);
  }

  /** Adds consecutive items that have no weights, with no work for each. */
  load(items: readonly T[], batchSize: number): void {
    this.#items.load(items, batchSize);
    this.#size += items.length;
  }

  push(item: T, position: number, weight: number | undefined, ticket: Ticket | undefined): void {
    this.#items.push(item);
    this.#size++;
    if (typeof this.#positions !== 'number') this.#positions.push(position);
    if (ticket) (this.#tickets ??= new Column()).push(ticket);
    if (weight === undefined) return;
    (this.#weights ??= new Column()).push(weight);
    this.#weight += weight;
  }

  weightOf(start: number, end: number): number {
    let sum = 0;
    if (this.#weights) for (let index = start; index < end; index++) sum += this.#weights.at(index) ?? 0;
    return sum;
  }

  take(size: number): Parcel<T> {
    const positions = typeof this.#positions === 'number' ? this.#positions : this.#positions.take(size);
    if (typeof this.#positions === 'number') this.#positions += size;
    for (const weight of this.#weights?.take(size) ?? []) this.#weight -= weight;
    this.#size -= size;
    // Rounding errors must not build up.
    if (!this.#size) this.#weight = 0;
    return new Parcel(this.#items.take(size), positions, this.#tickets?.take(size));
  }
}
