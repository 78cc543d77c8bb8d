import { Backlog, type Batch } from '../backlog/backlog.ts';
import { Deadline } from '../backlog/deadline.ts';
import type { Ticket } from '../backlog/parcel.ts';
import { type Failure, type Loss, unsent } from '../failures/loss.ts';
import { Bell } from './bell.ts';
import { Delivery, type Route } from './delivery.ts';
import type { Door } from './door.ts';
import type { Engine } from './engine.ts';
import { Tripwire } from './tripwire.ts';

/** Moves the items of one call, one source or the `add` queue from their backlog to the sink. Lanes share no slots. */
export class Lane<T> implements Route<T> {
  readonly engine: Engine<T>;
  readonly door: Door<T>;
  readonly backlog: Backlog<T>;
  readonly stopped = new Tripwire();
  readonly openFailures = new Set<Failure>();
  /** Resolves when the lane has been sealed or stopped, and every item has settled. */
  done: Promise<void> | undefined;

  readonly #inFlight = new Set<Batch<T>>();
  readonly #bell = new Bell();
  readonly #deadline: Deadline;
  readonly #flushes: { readonly end: number; readonly resolve: () => void }[] = [];
  #sealed = false;
  #idleSince: number | undefined;

  constructor(engine: Engine<T>, door: Door<T>) {
    const { settings } = engine;
    const untuned = door.traits.whole ? Infinity : settings.sizer.max;
    this.engine = engine;
    this.door = door;
    this.backlog = new Backlog(settings, () => engine.batchSize(untuned));
    this.#deadline = new Deadline(settings.maxWaitMs ?? door.traits.defaultWaitMs, (end) => this.hurry(end));
  }

  /** Every item before this position has settled. */
  get settledBefore(): number {
    let oldest = Math.min(this.backlog.oldest, this.backlog.accepted);
    for (const { parcel } of this.#inFlight) oldest = Math.min(oldest, parcel.position());
    return oldest;
  }

  /** Runs the lane in the calling async context, which is then the one that the function sees. */
  start(): Promise<void> {
    this.engine.lanes.add(this);
    if (this.door.traits.pulls) this.#idleSince = performance.now();
    return (this.done = this.#run());
  }

  /** Throws, with the item not accepted, if `weigh` or `groupBy` does. */
  push(item: T, ticket?: Ticket): void {
    this.backlog.push(item, ticket);
    this.engine.ledger.accept(1);
  }

  /** Starts the clock for the items pushed so far, and sends them if they fill a batch. */
  announce(): void {
    const { size, accepted } = this.backlog;
    if (!size) return;
    this.#deadline.note(accepted);
    if (this.#idleSince === undefined && !this.#inFlight.size) this.#idleSince = performance.now();
    if (size >= this.backlog.fullAt && this.#bell.awaited && this.#hasSlot && this.backlog.hasBatch) this.#bell.ring();
  }

  /** Sends the items before `end` without waiting for batches to fill. Gives the end that it went by. */
  hurry(end: number): number {
    // The rest of a unit is still in the source, and to send a part would shift every later unit.
    const part = this.door.traits.pulls && !this.#sealed ? end % this.engine.settings.sizer.unit : 0;
    this.backlog.hurry(end - part);
    this.#bell.ring();
    return end - part;
  }

  /** Waits for the items accepted so far. */
  flush(): Promise<void> {
    const end = this.hurry(this.backlog.accepted);
    if (this.settledBefore >= end) return Promise.resolve();
    return new Promise((resolve) => this.#flushes.push({ end, resolve }));
  }

  /** No more items will come. */
  seal(): void {
    this.#sealed = true;
    this.hurry(Infinity);
  }

  /** Sends nothing more. Batches in flight are still waited for. */
  stop(failure: Failure): void {
    this.stopped.trip(failure);
    this.#bell.ring();
  }

  lose(losses: readonly Loss<T>[]): Promise<void> {
    for (const loss of losses) this.engine.settleLost(loss);
    return this.door.lost(losses);
  }

  get #hasSlot(): boolean {
    return this.#inFlight.size < this.engine.throttle.concurrency;
  }

  async #run(): Promise<void> {
    for (;;) {
      this.#sendWhatIsReady();
      if (!this.#inFlight.size && (this.stopped.failure || (this.#sealed && !this.backlog.size))) break;
      await this.#bell.wait();
    }
    this.#deadline.clear();
    const { failure } = this.stopped;
    while (failure && this.backlog.size) await this.lose(this.backlog.takeAll().map((rest) => unsent(rest, failure)));
    this.engine.lanes.delete(this);
    this.#endFlushes(Infinity);
  }

  #sendWhatIsReady(): void {
    while (this.#hasSlot && !this.stopped.failure) {
      if (!this.backlog.hasBatch) return this.door.refill?.();
      this.#reportWait();
      const batch = this.backlog.take();
      if (!this.backlog.size) this.#deadline.clear();
      if (batch) void this.#deliver(batch);
    }
  }

  async #deliver(batch: Batch<T>): Promise<void> {
    const { evidence } = this.engine;
    this.#inFlight.add(batch);
    const trial = evidence.beginTrial(batch.parcel.size);
    const calls = await new Delivery(this, batch).run();
    if (trial) evidence.endTrial();
    this.#inFlight.delete(batch);
    this.backlog.release(batch);
    this.door.delivered?.(calls);

    const expectsMore = this.door.traits.pulls || this.backlog.size > 0;
    if (!this.#inFlight.size && expectsMore) this.#idleSince = performance.now();
    if (this.#flushes.length) this.#endFlushes(this.settledBefore);
    this.#bell.ring();
  }

  #endFlushes(settledBefore: number): void {
    const open = this.#flushes.findIndex(({ end }) => end > settledBefore);
    for (const { resolve } of this.#flushes.splice(0, open < 0 ? Infinity : open)) resolve();
  }

  #reportWait(): void {
    if (this.#idleSince === undefined) return;
    const { whole, pulls } = this.door.traits;
    if (!whole) this.engine.events.emit('wait', pulls ? 'source' : 'queue', performance.now() - this.#idleSince);
    this.#idleSince = undefined;
  }
}
