import { HookError } from '../errors.ts';
import { Heap, type HeapEntry } from './heap.ts';
import { Line } from './line.ts';

/** The lines of a backlog, and the choice of which goes next. */
export interface Lines<T> {
  readonly count: number;
  /** The oldest position in any line that is not in flight. */
  readonly oldest: number;
  all(): Iterable<Line<T>>;
  lineFor(item: T): Line<T>;
  /** Takes note that a line has grown. */
  grew(line: Line<T>): void;
  /** The line to cut now: one that is full, or that has an item from before `dueBefore`. */
  next(dueBefore: number): Line<T> | undefined;
  /** Keeps a line from being cut again until it is released. */
  hold(line: Line<T>): void;
  release(line: Line<T>): void;
}

type IsFull<T> = (line: Line<T>) => boolean;

/** With no groups, there is one line, and several of its batches may be in flight. */
export class SingleLine<T> implements Lines<T> {
  readonly count = 1;
  readonly #line = new Line<T>({ consecutive: true });
  readonly #isFull: IsFull<T>;

  constructor(isFull: IsFull<T>) {
    this.#isFull = isFull;
  }

  get oldest(): number {
    return this.#line.size ? this.#line.position() : Infinity;
  }

  all(): Line<T>[] {
    return [this.#line];
  }

  lineFor(): Line<T> {
    return this.#line;
  }

  next(dueBefore: number): Line<T> | undefined {
    return this.oldest < dueBefore || this.#isFull(this.#line) ? this.#line : undefined;
  }

  grew(): void {}
  hold(): void {}
  release(): void {}
}

class Group<T> extends Line<T> implements HeapEntry {
  readonly key: unknown;
  place: Heap<Group<T>> | 'inFlight' | undefined;
  rank = 0;
  heapIndex = 0;

  constructor(key: unknown) {
    super({ consecutive: false });
    this.key = key;
  }
}

/** A line for each key. A group has one batch in flight at most, which keeps its order. An empty one is forgotten. */
export class GroupedLines<T> implements Lines<T> {
  readonly #groups = new Map<unknown, Group<T>>();
  readonly #full = new Heap<Group<T>>();
  readonly #filling = new Heap<Group<T>>();
  readonly #isFull: IsFull<T>;
  readonly #groupBy: (item: T) => unknown;

  constructor(isFull: IsFull<T>, groupBy: (item: T) => unknown) {
    this.#isFull = isFull;
    this.#groupBy = groupBy;
  }

  get count(): number {
    return this.#groups.size;
  }

  get oldest(): number {
    return Math.min(this.#full.top?.rank ?? Infinity, this.#filling.top?.rank ?? Infinity);
  }

  all(): Iterable<Line<T>> {
    return this.#groups.values();
  }

  lineFor(item: T): Line<T> {
    const key = this.#groupBy.call(undefined, item);
    let group = this.#groups.get(key);
    if (group) return group;
    if (key instanceof Promise) throw new HookError('groupBy must return a key, but returned a promise');
    this.#groups.set(key, (group = new Group(key)));
    return group;
  }

  grew(group: Group<T>): void {
    if (!group.place || (group.place === this.#filling && this.#isFull(group))) this.#file(group);
  }

  next(dueBefore: number): Line<T> | undefined {
    // The size may have grown since a group was filed as full.
    while (this.#full.top && !this.#isFull(this.#full.top)) this.#file(this.#full.top);
    const full = this.#full.top;
    const filling = this.#filling.top;
    const fillingIsReady = filling && (filling.rank < dueBefore || this.#isFull(filling));
    return fillingIsReady && filling.rank < (full?.rank ?? Infinity) ? filling : full;
  }

  hold(group: Group<T>): void {
    this.#unfile(group);
    group.place = 'inFlight';
  }

  release(group: Group<T>): void {
    if (group.size) this.#file(group);
    else this.#groups.delete(group.key);
  }

  #file(group: Group<T>): void {
    this.#unfile(group);
    group.rank = group.position();
    group.place = this.#isFull(group) ? this.#full : this.#filling;
    group.place.add(group);
  }

  #unfile(group: Group<T>): void {
    if (group.place instanceof Heap) group.place.remove(group);
  }
}
