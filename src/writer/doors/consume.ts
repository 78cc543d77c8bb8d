import { guarded } from '../../emitter.ts';
import { Parcel } from '../backlog/parcel.ts';
import { Bell } from '../engine/bell.ts';
import { type Door, NO_CALLERS, TRAITS, type Traits } from '../engine/door.ts';
import type { Engine } from '../engine/engine.ts';
import { Lane } from '../engine/lane.ts';
import type { BatchError } from '../errors.ts';
import { type Failure, type Loss, outsideFailure, unsent } from '../failures/loss.ts';
import type { Caller } from '../tracing.ts';
import { Account } from './account.ts';
import type { Intake, Reader } from './source.ts';

export interface Progress {
  readonly written: number;
  /** Items that `deadLetter` took. */
  readonly failed: number;
  /** Calls of the function. */
  readonly batches: number;
  /** Where to resume: every earlier item is written or dead-lettered. */
  readonly offset: number;
  readonly durationMs: number;
}

export interface ConsumeOptions<A extends readonly unknown[] = readonly unknown[]> {
  /** Further arguments for the function. */
  readonly args?: A | undefined;
  /** Stops reading and sending. Batches in flight are still waited for. */
  readonly signal?: AbortSignal | undefined;
  /** Called after each batch. */
  readonly onProgress?: ((progress: Progress) => unknown) | undefined;
}

/** The door for one source. It reads about a batch ahead, and keeps nothing that has been written. */
export class Consumption<T> implements Door<T>, Intake<T> {
  readonly traits: Traits = TRAITS.consume;
  readonly #engine: Engine<T>;
  readonly #args: readonly unknown[];
  readonly #onProgress: ConsumeOptions['onProgress'];
  readonly #callers: ReadonlySet<Caller>;
  readonly #lane: Lane<T>;
  readonly #account: Account<T>;
  readonly #bell = new Bell();
  readonly #startedAt = performance.now();
  #readAhead: NodeJS.Immediate | undefined;
  #room = 0;
  #batches = 0;
  #source: 'open' | 'beingRead' | 'ended' = 'open';
  #error: BatchError<T> | undefined;

  constructor(engine: Engine<T>, { args = [], onProgress }: ConsumeOptions) {
    const caller = engine.tracing.captureCaller();
    this.#engine = engine;
    this.#args = [...args];
    this.#onProgress = onProgress && guarded(onProgress);
    this.#callers = caller ? new Set([caller]) : NO_CALLERS;
    this.#lane = new Lane(engine, this);
    this.#account = new Account(this.#lane);
  }

  async consume(reader: Reader<T>, signal: AbortSignal | undefined): Promise<Progress> {
    const lane = this.#lane;
    const abort = (): void => lane.stop(outsideFailure(signal?.reason));
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    const done = lane.start();
    void this.#read(reader);
    await done;
    clearImmediate(this.#readAhead);
    signal?.removeEventListener('abort', abort);

    const { failure } = lane.stopped;
    if (!failure) return this.#progress();
    await this.#release(reader);
    this.#error = this.#account.toError(failure, []);
    throw this.#error;
  }

  push(item: T): boolean {
    const lane = this.#lane;
    if (lane.stopped.failure) return this.#turnAway(item, lane.stopped.failure);
    try {
      lane.push(item);
    } catch (error) {
      return this.#turnAway(item, outsideFailure(error));
    }
    if (--this.#room === 0) this.#room = lane.backlog.room;
    return this.#room > 0;
  }

  announce(): void {
    if (!this.#lane.stopped.failure) this.#lane.announce();
  }

  refill(): void {
    this.#bell.ring();
  }

  call(items: T[]): unknown {
    // By the next turn the request is on its way, so that reading ahead overlaps with it.
    this.#readAhead ??= setImmediate(() => {
      this.#readAhead = undefined;
      this.refill();
    });
    return this.#engine.fn.call(undefined, items, ...this.#args);
  }

  callersOf(): ReadonlySet<Caller> {
    return this.#callers;
  }

  written(parcel: Parcel<T>): void {
    this.#account.written += parcel.size;
  }

  lost(losses: readonly Loss<T>[]): Promise<void> {
    return this.#account.enter(losses);
  }

  delivered(calls: number): void {
    this.#batches += calls;
    this.#onProgress?.(this.#progress());
  }

  async #read(reader: Reader<T>): Promise<void> {
    const lane = this.#lane;
    const { backlog } = lane;
    try {
      while (!lane.stopped.failure) {
        this.#room = backlog.room;
        if (!this.#room) {
          // With many groups, the backlog can be full while no batch is.
          if (!backlog.hasBatch && backlog.oldest < Infinity) lane.hurry(backlog.oldest + this.#unit);
          await this.#bell.wait();
          continue;
        }
        this.#source = 'beingRead';
        const ended = await reader.pull(this);
        this.#source = ended ? 'ended' : 'open';
        if (ended) return lane.seal();
        this.announce();
      }
    } catch (error) {
      this.#source = 'open';
      lane.stop(outsideFailure(error));
    }
  }

  get #unit(): number {
    return this.#engine.settings.sizer.unit;
  }

  /** Accounts for an item that has left the source and cannot be sent. */
  #turnAway(item: T, failure: Failure): false {
    const parcel = new Parcel([item], this.#lane.backlog.accepted);
    this.#engine.ledger.accept(1);
    void this.#lane.lose([unsent(parcel, failure)]);
    // A read that was pending cannot be called back, and can end after `consume` has rejected.
    this.#error?.unsent.push(item);
    return false;
  }

  async #release(reader: Reader<T>): Promise<void> {
    if (this.#source === 'ended') return;
    // An error in releasing is only an echo of the first.
    const released = (async () => await reader.release())().catch(() => {});
    // An iterator that has stalled cannot be released until it moves again, which may be never.
    if (this.#source === 'open') await this.#engine.abandoned.race(released);
  }

  #progress(): Progress {
    const { written, deadLettered: failed, offset } = this.#account;
    return { written, failed, batches: this.#batches, offset, durationMs: performance.now() - this.#startedAt };
  }
}
