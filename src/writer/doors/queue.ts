import { AsyncResource } from 'node:async_hooks';
import { Parcel, type Ticket } from '../backlog/parcel.ts';
import { Bell } from '../engine/bell.ts';
import { type Door, NO_CALLERS, TRAITS, type Traits } from '../engine/door.ts';
import type { Engine } from '../engine/engine.ts';
import { Lane } from '../engine/lane.ts';
import type { Scope } from '../engine/reentry.ts';
import { QueueFullError, WriterClosedError } from '../errors.ts';
import { type Loss, outsideFailure, unsent } from '../failures/loss.ts';
import type { Caller } from '../tracing.ts';
import { DeadLetterOffice } from './dead-letter-office.ts';
import { rejectAdds } from './rejections.ts';

/** It has the context that the module was loaded in, and so no caller's, nor that of a writer's creator. */
const neutralContext = new AsyncResource('batchwise');

const QUEUED_ONLY = { queuedOnly: true };
const ignore = (): void => {};

/** The door for single items. Its batches mix the items of many callers, and so run in the context of none. */
export class Queue<T> implements Door<T> {
  readonly traits: Traits = TRAITS.add;
  readonly deadLetters: DeadLetterOffice<T>;
  readonly #engine: Engine<T>;
  readonly #lane: Lane<T>;
  readonly #room = new Bell();
  #lastReady: Promise<void> = Promise.resolve();
  /** Items that are waiting or in flight. */
  #held = 0;
  #hasCallers = false;

  constructor(engine: Engine<T>) {
    this.#engine = engine;
    this.#lane = new Lane(engine, this);
    this.deadLetters = new DeadLetterOffice(engine);
  }

  /** `madeIn` is the hook that the item was added from, which has now ended. */
  add(item: T, madeIn?: Scope['hook']): Promise<unknown> {
    const engine = this.#engine;
    const lane = this.#lane;
    const { maxPending } = engine.settings;
    const scope = engine.scopeAround(QUEUED_ONLY);
    if (scope) return this.#addAfter(scope, item);
    if (engine.closed) return this.#refuse(item, new WriterClosedError(), madeIn);
    if (this.#held >= maxPending) {
      engine.events.emit('settle', 'rejected', 1);
      return this.#refuse(item, new QueueFullError(maxPending), madeIn);
    }
    if (!lane.done) this.#start();

    let ticket!: Ticket;
    const promise = new Promise((resolve) => (ticket = resolve));
    const origin = engine.tracing.captureCaller();
    if (origin) {
      ticket.origin = origin;
      this.#hasCallers = true;
    }
    try {
      lane.push(item, ticket);
    } catch (error) {
      engine.ledger.accept(1);
      engine.ledger.settle('unsent', 1);
      return this.#refuse(item, error, madeIn);
    }
    this.#held++;
    lane.announce();
    // No more can come, so a batch that waited to fill would wait in vain.
    if (lane.backlog.size >= maxPending) lane.hurry(lane.backlog.accepted);
    return this.#safeToIgnore(promise);
  }

  /** Callers take turns, so that the room which one of them is told of is still there when it adds. */
  ready(): Promise<void> {
    const scope = this.#engine.scopeAround(QUEUED_ONLY);
    if (scope) return scope.defer('ready', () => this.ready());
    if (this.#engine.closed) return Promise.reject(new WriterClosedError());
    return (this.#lastReady = this.#lastReady.then(() => this.#waitForRoom()));
  }

  seal(): void {
    this.#lane.seal();
  }

  call(items: T[]): unknown {
    return this.#engine.fn.call(undefined, items);
  }

  callersOf(parcel: Parcel<T>): ReadonlySet<Caller> {
    if (!this.#hasCallers) return NO_CALLERS;
    const callers = new Set<Caller>();
    for (const { origin } of parcel.tickets) if (origin) callers.add(origin);
    return callers;
  }

  written(parcel: Parcel<T>, _result: unknown, values: readonly unknown[] | undefined): void {
    parcel.tickets.forEach((ticket, index) => ticket(values?.[index]));
    this.#makeRoom(parcel.size);
  }

  async lost(losses: readonly Loss<T>[]): Promise<void> {
    for (const loss of losses) {
      if (this.#engine.settings.deadLetter) await this.deadLetters.post(loss);
      rejectAdds(loss);
      this.#makeRoom(loss.parcel.size);
    }
  }

  #start(): void {
    void neutralContext.runInAsyncScope(() => this.#lane.start());
  }

  #addAfter(scope: Scope, item: T): Promise<unknown> {
    return this.#safeToIgnore(scope.defer('add', () => this.add(item, scope.hook)));
  }

  #waitForRoom(): Promise<void> | undefined {
    if (this.#held < this.#engine.settings.maxPending) return undefined;
    return this.#room.wait().then(() => this.#waitForRoom());
  }

  #makeRoom(count: number): void {
    this.#held -= count;
    this.#room.ring();
  }

  #refuse(item: T, error: unknown, madeIn: Scope['hook'] | undefined): Promise<never> {
    if (this.#engine.settings.deadLetter) {
      const parcel = new Parcel([item], this.#lane.backlog.accepted);
      const loss = unsent(parcel, outsideFailure(error));
      // To hand it back to the deadLetter that added it would go round for ever.
      if (madeIn === 'deadLetter') this.deadLetters.keep(loss, error);
      else void this.deadLetters.post(loss);
    }
    return this.#safeToIgnore(Promise.reject(error));
  }

  /** With `deadLetter`, a failure has been seen to even if nobody looks at the promise. */
  #safeToIgnore<V>(promise: Promise<V>): Promise<V> {
    if (this.#engine.settings.deadLetter) promise.catch(ignore);
    return promise;
  }
}
