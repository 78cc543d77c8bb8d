import { describe } from '../../rules.ts';
import type { Cut } from '../../sizer/fullness.ts';
import { HookError } from '../errors.ts';
import type { WriterSettings } from '../options.ts';
import type { Line } from './line.ts';
import { GroupedLines, type Lines, SingleLine } from './lines.ts';
import type { Parcel, Ticket } from './parcel.ts';

export interface Batch<T> {
  readonly parcel: Parcel<T>;
  readonly cutBy: Cut;
  readonly line: Line<T>;
}

/** Reading ahead lets this many groups fill their batches at once. With more, batches leave part-full. */
const GROUPS_READ_AHEAD = 32;

/** The items that a door has accepted and not yet sent, and the rules for cutting them into batches. */
export class Backlog<T> {
  readonly #settings: WriterSettings<T>;
  readonly #batchSize: () => number;
  #lines: Lines<T>;
  /** The line that holds a part of a unit. The rest follows it, so a unit is in the group of its first item. */
  #openUnit: Line<T> | undefined;
  #accepted = 0;
  #size = 0;
  #weight = 0;
  #dueBefore = 0;

  constructor(settings: WriterSettings<T>, batchSize: () => number) {
    this.#settings = settings;
    this.#batchSize = batchSize;
    this.#lines = this.#newLines();
  }

  get size(): number {
    return this.#size;
  }

  /** How many items have come in, which is also the position of the next. */
  get accepted(): number {
    return this.#accepted;
  }

  /** The oldest position, not counting groups that have a batch in flight. */
  get oldest(): number {
    return this.#lines.oldest;
  }

  get hasBatch(): boolean {
    return this.#lines.next(this.#dueBefore) !== undefined;
  }

  /** With fewer items than this, no batch is full. */
  get fullAt(): number {
    return this.#settings.weigh ? 0 : this.#batchSize();
  }

  /** How many more items are worth reading ahead, before asking again. It is never 0 in the middle of a unit. */
  get room(): number {
    const { maxPending, weigh, maxBatchWeight, sizer } = this.#settings;
    const batches = Math.min(this.#lines.count, GROUPS_READ_AHEAD) || 1;
    const size = this.#batchSize();
    const bySize = Math.max(0, Math.min(size * batches, Math.max(size, maxPending)) - this.#size);
    const wanted = weigh ? Math.min(bySize, Number(this.#weight < maxBatchWeight * batches)) : bySize;
    return Math.ceil((this.#accepted + wanted) / sizer.unit) * sizer.unit - this.#accepted;
  }

  /** Throws, with nothing changed, if `weigh` or `groupBy` does. */
  push(item: T, ticket?: Ticket): void {
    const { weigh, sizer } = this.#settings;
    const weight = weigh && checkWeight(weigh(item));
    const line = this.#openUnit ?? this.#lines.lineFor(item);
    line.push(item, this.#accepted++, weight, ticket);
    this.#lines.grew(line);
    // Added items have no fixed sequence: a unit that lost one would take in an item of another group.
    if (!ticket && sizer.unit > 1) this.#openUnit = this.#accepted % sizer.unit ? line : undefined;
    this.#size++;
    if (weight) this.#weight += weight;
  }

  /** Fills a new backlog. With no hooks to call, it does no work for each item. */
  load(items: readonly T[]): void {
    if (this.#lines instanceof SingleLine && !this.#settings.weigh) {
      this.#lines.lineFor().load(items, this.#batchSize());
      this.#accepted = this.#size = items.length;
    } else {
      for (const item of items) this.push(item);
    }
  }

  /** Items before this position no longer wait for a batch to fill. */
  hurry(position: number): void {
    this.#dueBefore = Math.max(this.#dueBefore, position);
  }

  /** Cuts the next batch, if one is full or due. It must be released when it has settled. */
  take(): Batch<T> | undefined {
    const line = this.#lines.next(this.#dueBefore);
    if (!line) return undefined;
    const wanted = this.#batchSize();
    const available = Math.min(wanted, line.size);
    const wholeUnits = available - (available % this.#settings.sizer.unit);
    // A part of a unit waits for the rest of it until it is due itself.
    const ready = wholeUnits < available && line.position(wholeUnits) < this.#dueBefore ? available : wholeUnits;
    const size = this.#settings.weigh ? this.#withinWeight(line, ready) : ready;
    const heavy = size < ready || line.weight >= this.#settings.maxBatchWeight;
    const cutBy = size === wanted ? 'size' : heavy ? 'weight' : wanted === Infinity ? 'size' : 'demand';

    const weightOfOthers = this.#weight - line.weight;
    this.#lines.hold(line);
    const parcel = line.take(size);
    this.#size -= size;
    this.#weight = this.#size ? weightOfOthers + line.weight : 0;
    return { parcel, cutBy, line };
  }

  release({ line }: Batch<T>): void {
    this.#lines.release(line);
  }

  /** Takes everything, once no batch is in flight. */
  takeAll(): Parcel<T>[] {
    if (!this.#size) return [];
    const parcels = Array.from(this.#lines.all(), (line) => line.take(line.size));
    this.#lines = this.#newLines();
    this.#size = this.#weight = 0;
    return parcels;
  }

  #newLines(): Lines<T> {
    const { groupBy, maxBatchWeight, sizer } = this.#settings;
    const isFull = (line: Line<T>): boolean =>
      line.size >= this.#batchSize() || (line.weight >= maxBatchWeight && line.size >= sizer.unit);
    return groupBy ? new GroupedLines(isFull, groupBy) : new SingleLine(isFull);
  }

  /** How many of the first `limit` items fit under the cap, in whole units. The first unit always does. */
  #withinWeight(line: Line<T>, limit: number): number {
    const { maxBatchWeight, sizer } = this.#settings;
    let weight = 0;
    for (let size = 0; size < limit; size += sizer.unit) {
      weight += line.weightOf(size, Math.min(size + sizer.unit, limit));
      if (weight > maxBatchWeight && size > 0) return size;
    }
    return limit;
  }
}

function checkWeight(weight: unknown): number {
  if (typeof weight === 'number' && weight >= 0 && weight < Infinity) return weight;
  const shown = typeof weight === 'number' ? weight : describe(weight);
  throw new HookError(`weigh must return a finite number of at least 0, but returned ${shown}`);
}
