import type { Parcel } from '../backlog/parcel.ts';
import { Backoff } from '../failures/backoff.ts';
import { type Action, decide } from '../failures/decide.ts';
import type { Diagnosis } from '../failures/diagnosis.ts';
import type { Failure, Loss } from '../failures/loss.ts';
import { Refusals, type Strength } from '../failures/refusals.ts';
import type { Piece, Route } from './delivery.ts';
import type { Answer, Fault } from './sink.ts';

/** Carries out what `decide` says for the failures of one batch, and gathers what they show about the sink. */
export class Recovery<T> {
  /** The end of the present backoff. */
  notBefore = 0;
  readonly #route: Route<T>;
  readonly #pieces: Piece<T>[];
  readonly #refusals = new Refusals();
  #backoff: Backoff | undefined;
  #firstFailure: Failure | undefined;

  /** What is to be resent goes on top of `pieces`. */
  constructor(route: Route<T>, pieces: Piece<T>[]) {
    this.#route = route;
    this.#pieces = pieces;
  }

  noteWritten(size: number): void {
    this.#backoff = this.#firstFailure = undefined;
    this.#refusals.noteWritten(size);
  }

  /** Gives the items that are lost. */
  afterFault(piece: Piece<T>, { type, error, diagnosis }: Fault, startedAt: number): Loss<T>[] {
    const decided = this.#decide(piece, diagnosis, false, startedAt);
    // The items are probably written, and another try would be no more readable.
    const action: Action = type === 'unreadable' ? { ...decided, verb: 'fail' } : decided;
    if (type === 'thrown') this.#weighAsEvidence(piece, diagnosis, action);

    const failure = { error, kind: action.kind };
    // A bad item is news. Any other later error may be an echo, as in a transaction that the first one broke.
    if (!this.#firstFailure || (action.kind === 'badItem' && this.#firstFailure.kind !== 'badItem')) {
      this.#firstFailure = failure;
    }
    if (action.verb === 'isolate') return [this.#isolate(piece.parcel, failure, action)];
    if (action.verb === 'fail') return [lossOf(piece.parcel, this.#firstFailure, action, false)];
    this.#resend(piece.parcel, action);
    return [];
  }

  /** Item errors of one kind share a decision, and are resent together. Gives the items that are lost. */
  afterItemErrors(piece: Piece<T>, { values = [], errorIndexes }: Answer, startedAt: number): Loss<T>[] {
    const groups = new Map<string, { diagnosis: Diagnosis; indexes: number[] }>();
    for (const index of errorIndexes) {
      const diagnosis = this.#route.engine.sink.diagnose(values[index]);
      const key = `${diagnosis.kind} ${diagnosis.statementTimeout} ${diagnosis.partlyWritten}`;
      const group = groups.get(key) ?? { diagnosis, indexes: [] };
      if ((diagnosis.retryAfterMs ?? 0) > (group.diagnosis.retryAfterMs ?? 0)) group.diagnosis = diagnosis;
      groups.set(key, group).get(key)?.indexes.push(index);
    }

    const othersSucceeded = errorIndexes.length < piece.parcel.size;
    const losses: Loss<T>[] = [];
    for (const { diagnosis, indexes } of groups.values()) {
      const parcel = piece.parcel.select(indexes);
      const action = this.#decide({ ...piece, parcel }, diagnosis, true, startedAt);
      if (action.verb !== 'isolate') {
        this.#resend(parcel, action);
        continue;
      }
      for (const index of indexes) {
        const item = piece.parcel.select([index]);
        const failure = { error: values[index], kind: action.kind };
        losses.push(othersSucceeded ? lossOf(item, failure, action, true) : this.#isolate(item, failure, action));
      }
    }
    return losses.sort((a, b) => a.parcel.position() - b.parcel.position());
  }

  splitWhatIsRuledOut(): void {
    for (
      let next = this.#pieces.at(-1);
      next && this.#refusals.rulesOut(next.parcel.size);
      next = this.#pieces.at(-1)
    ) {
      this.#pieces.pop();
      this.#queue(next.parcel.halves(this.#unit), next.history);
    }
  }

  /** Every piece has settled, so it is known whether one item was to blame. */
  conclude(): void {
    const suspicion = this.#refusals.conclude();
    if (suspicion) this.#route.engine.evidence.noteRecovered(suspicion);
  }

  get #unit(): number {
    return this.#route.engine.settings.sizer.unit;
  }

  #decide({ parcel, history }: Piece<T>, diagnosis: Diagnosis, itemLevel: boolean, startedAt: number): Action {
    const { engine, door, outageKind } = this.#route;
    const { atomicBatches, idempotent, deadLetter, retry, sizer } = engine.settings;
    const { kind, retryAfterMs } = diagnosis;
    if (kind === 'throttled') engine.throttle.noteThrottled(startedAt);
    if (retryAfterMs && kind !== 'tooLarge' && kind !== 'fatal' && (atomicBatches || idempotent)) {
      engine.throttle.pause(Math.min(retryAfterMs, retry.forMs));
    }
    const backoff = this.#backoff ?? new Backoff(retry, sizer.random);
    const action = decide({
      diagnosis,
      history,
      atomicBatches,
      idempotent,
      itemLevel,
      divisible: parcel.size > this.#unit,
      sizeHasSucceeded: itemLevel || engine.evidence.hasSucceeded(parcel.size),
      timeToRetry: backoff.allows(retryAfterMs),
      isolates: door.name === 'add' || deadLetter !== undefined,
      inCallersContext: door.name !== 'add',
      outageKind,
    });
    if (action.backOff) this.#backoff = backoff;
    return action;
  }

  #resend(parcel: Parcel<T>, { verb, kind, backOff, history }: Action): void {
    const { events, throttle } = this.#route.engine;
    const split = verb === 'split';
    const now = performance.now();
    if (backOff && this.#backoff) this.notBefore = now + this.#backoff.nextDelayMs();
    this.#queue(split ? parcel.halves(this.#unit) : [parcel], history);
    const delayMs = Math.max(0, this.notBefore - now, throttle.pausedUntil - now);
    events.emit('retry', { size: parcel.size, kind, attempt: history.attempts, delayMs, split });
  }

  #queue(parcels: Parcel<T>[], history: Piece<T>['history']): void {
    for (const parcel of parcels.reverse()) this.#pieces.push({ parcel, cutBy: 'split', history });
  }

  /** Fails items alone, unless so many have in a row that the fault is more likely the sink's. */
  #isolate(parcel: Parcel<T>, failure: Failure, action: Action): Loss<T> {
    const { engine } = this.#route;
    const outage = engine.failureStreak >= engine.settings.maxConsecutiveFailures;
    if (outage) this.#route.outageKind = action.kind;
    else engine.failureStreak += parcel.size;
    // This error has found its owner, and must not be given as the cause for other items.
    this.#firstFailure = undefined;
    return lossOf(parcel, failure, action, !outage);
  }

  #weighAsEvidence({ parcel: { size }, cutBy }: Piece<T>, diagnosis: Diagnosis, { kind, verb }: Action): void {
    const { evidence } = this.#route.engine;
    if (kind === 'badItem') return;
    if (kind === 'tooLarge' && size <= this.#unit) return this.#refusals.noteOversizedItem();

    const untried = size > this.#unit && !evidence.hasSucceeded(size);
    let strength: Strength | undefined;
    if (kind === 'tooLarge') strength = diagnosis.statementTimeout ? 'provisional' : 'firm';
    else if (kind === 'uncertain' && untried) strength = 'provisional';
    else if (kind === 'throttled' && untried && verb === 'split') strength = 'faint';

    if (strength && verb === 'split') {
      this.#refusals.noteRefused({ size, strength });
    } else if (strength) {
      evidence.noteLost({ size, strength }, cutBy !== 'size');
    } else if (kind !== 'throttled') {
      this.#refusals.noteOutage();
      evidence.noteOutage();
    }
  }
}

function lossOf<T>(parcel: Parcel<T>, { error, kind }: Failure, { history }: Action, isolated: boolean): Loss<T> {
  return { parcel, error, kind, outcome: history.doubtful ? 'uncertain' : 'failed', isolated };
}
