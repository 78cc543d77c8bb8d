import { AsyncResource } from 'node:async_hooks';
import { Parcel, type Ticket } from '../backlog/parcel.ts';
import { Bell } from '../engine/bell.ts';
import { type Door, NO_CALLERS } from '../engine/door.ts';
import type { Engine } from '../engine/engine.ts';
import { Lane } from '../engine/lane.ts';
import { BatchError, QueueFullError, WriterClosedError } from '../errors.ts';
import { type Loss, outsideFailure, unsent } from '../failures/loss.ts';
import type { Caller } from '../tracing.ts';
import { DeadLetterOffice } from './dead-letter-office.ts';

/** Made when the module loads, so that it carries no caller's context, nor that of a writer's creator. */
const neutralContext = new AsyncResource('batchwise');

const QUEUED_ONLY = { queuedOnly: true };
const ignore = (): void => {};

/** The door for single items. Its batches mix the items of many callers, and so run in the context of none. */
export class Queue<T> implements Door<T> {
  readonly name = 'add';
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

  add(item: T): Promise<unknown> {
    const engine = this.#engine;
    const lane = this.#lane;
    const { maxPending } = engine.settings;
    const scope = engine.scopeAround(QUEUED_ONLY);
    if (scope) return this.#safeToIgnore(scope.defer('add', () => this.add(item)));
    if (engine.closed) return this.#refuse(item, new WriterClosedError());
    if (this.#held >= maxPending) {
      engine.events.emit('settle', 'rejected', 1);
      return this.#refuse(item, new QueueFullError(maxPending));
    }
    if (!lane.done) void neutralContext.runInAsyncScope(() => lane.start());

    const ticket = newTicket(engine.tracing.captureCaller());
    try {
      lane.push(item, ticket);
    } catch (error) {
      engine.ledger.accept(1);
      engine.ledger.settle('unsent', 1);
      return this.#refuse(item, error);
    }
    this.#held++;
    if (ticket.caller) this.#hasCallers = true;
    lane.announce();
    // No more can come, so a batch that waited to fill would wait in vain.
    if (lane.backlog.size >= maxPending) lane.hurry(lane.backlog.accepted);
    return ticket.promise;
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
    for (const { caller } of parcel.tickets()) if (caller) callers.add(caller);
    return callers;
  }

  written(parcel: Parcel<T>, _result: unknown, values: readonly unknown[] | undefined): void {
    parcel.tickets().forEach((ticket, index) => ticket.resolve(values?.[index]));
    this.#makeRoom(parcel.size);
  }

  async lost(losses: readonly Loss<T>[]): Promise<void> {
    for (const loss of losses) {
      if (this.#engine.settings.deadLetter) await this.deadLetters.post(loss);
      const { parcel, error, kind, outcome, isolated } = loss;
      const items = parcel.items();
      for (const [index, { promise, reject }] of parcel.tickets().entries()) {
        void this.#safeToIgnore(promise);
        reject(isolated ? error : new BatchError({ cause: error, kind, [outcome]: [items[index]] }));
      }
      this.#makeRoom(parcel.size);
    }
  }

  #waitForRoom(): Promise<void> | undefined {
    if (this.#held < this.#engine.settings.maxPending) return undefined;
    return this.#room.wait().then(() => this.#waitForRoom());
  }

  #makeRoom(count: number): void {
    this.#held -= count;
    this.#room.ring();
  }

  #refuse(item: T, error: unknown): Promise<never> {
    if (this.#engine.settings.deadLetter) {
      const parcel = new Parcel({ items: [item], positions: this.#lane.backlog.accepted, tickets: [] });
      void this.deadLetters.post(unsent(parcel, outsideFailure(error)));
    }
    return this.#safeToIgnore(Promise.reject(error));
  }

  /** With `deadLetter`, a failure has been seen to even if nobody looks at the promise. */
  #safeToIgnore<V>(promise: Promise<V>): Promise<V> {
    if (this.#engine.settings.deadLetter) promise.catch(ignore);
    return promise;
  }
}

let resolveLatest: Ticket['resolve'];
let rejectLatest: Ticket['reject'];

/** One executor for all tickets saves a closure for each item. */
function keepResolvers(resolve: Ticket['resolve'], reject: Ticket['reject']): void {
  resolveLatest = resolve;
  rejectLatest = reject;
}

function newTicket(caller: Caller | undefined): Ticket {
  const promise = new Promise(keepResolvers);
  return { promise, resolve: resolveLatest, reject: rejectLatest, caller };
}
