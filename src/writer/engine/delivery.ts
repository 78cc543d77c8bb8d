import type { Cut } from '../../sizer/fullness.ts';
import type { Batch } from '../backlog/backlog.ts';
import type { Parcel } from '../backlog/parcel.ts';
import { type History, NO_HISTORY } from '../failures/decide.ts';
import type { Failure, Loss } from '../failures/loss.ts';
import type { Door } from './door.ts';
import type { Engine } from './engine.ts';
import { Recovery } from './recovery.ts';
import type { Reply } from './sink.ts';
import type { Tripwire } from './tripwire.ts';

/** What a delivery needs from its lane. */
export interface Route<T> {
  readonly engine: Engine<T>;
  readonly door: Door<T>;
  readonly stopped: Tripwire;
  /** The first failure of each batch that is still recovering from one, oldest first. */
  readonly openFailures: Set<Failure>;
  lose(losses: readonly Loss<T>[]): Promise<void>;
}

/** A batch, or a part of one, that has yet to settle. */
export interface Piece<T> {
  readonly parcel: Parcel<T>;
  readonly cutBy: Cut;
  readonly history: History;
}

/** Sees one batch through to the end. Its pieces go one at a time, in the batch's own slot, which keeps order. */
export class Delivery<T> {
  readonly #route: Route<T>;
  /** The next to go is last. */
  readonly #pieces: Piece<T>[];
  /** Most batches never need one. */
  #recovery: Recovery<T> | undefined;

  constructor(route: Route<T>, { parcel, cutBy }: Batch<T>) {
    this.#route = route;
    this.#pieces = [{ parcel, cutBy, history: NO_HISTORY }];
  }

  /** Resolves, with the number of calls made, when every item has settled. */
  async run(): Promise<number> {
    const route = this.#route;
    const { engine, door, stopped } = route;
    let calls = 0;
    while (this.#pieces.length) {
      if (this.#recovery || engine.throttle.pausedUntil) await this.#waitOutBackoff();
      const turn = engine.pacer.hold();
      if (turn) await stopped.race(turn);
      if (stopped.failure) {
        await this.#giveUp(stopped.failure);
        return calls;
      }
      this.#recovery?.splitWhatIsRuledOut();
      const piece = this.#pieces.pop() as Piece<T>;
      calls++;
      engine.events.emit('send');
      const reply = await engine.abandoned.race(engine.sink.send(piece.parcel, door, piece.history.attempts + 1));
      if (reply) {
        const losses = this.#settle(piece, reply);
        if (losses?.length) await route.lose(losses);
      } else {
        this.#pieces.push({ ...piece, history: { ...piece.history, doubtful: true } });
      }
    }
    this.#recovery?.conclude();
    return calls;
  }

  /** Enters what was written, queues what is to be resent, and gives what is lost. */
  #settle(piece: Piece<T>, { outcome, flight, report }: Reply): Loss<T>[] | undefined {
    const { engine, door } = this.#route;
    const { parcel, cutBy } = piece;
    if (outcome.type === 'answer' && report.written) {
      const { result, values, errorIndexes } = outcome;
      if (values && errorIndexes.length) {
        const failed = new Set(errorIndexes);
        const written = [...values.keys()].filter((index) => !failed.has(index));
        const writtenValues = written.map((index) => values[index]);
        door.written(parcel.select(written), result, writtenValues);
      } else {
        door.written(parcel, result, values);
      }
      engine.ledger.settle('written', report.written);
      engine.streak.noteSuccess();
      engine.throttle.noteSuccess();
      engine.record({ size: parcel.size, durationMs: report.durationMs, concurrency: flight.concurrency, cutBy });
      engine.evidence.noteWritten(parcel.size);
      this.#recovery?.noteWritten(parcel.size);
    }
    engine.events.emit('batch', report);
    if (report.written === parcel.size) return undefined;

    this.#recovery ??= new Recovery(this.#route, this.#pieces);
    return outcome.type === 'answer'
      ? this.#recovery.afterItemErrors(piece, outcome, flight.startedAt)
      : this.#recovery.afterFault(piece, outcome, flight.startedAt);
  }

  async #waitOutBackoff(): Promise<void> {
    const { engine, stopped } = this.#route;
    // Another batch can lengthen the writer's pause meanwhile.
    while (!stopped.failure) {
      const startedAt = performance.now();
      const waitMs = Math.max(this.#recovery?.notBefore ?? 0, engine.throttle.pausedUntil) - startedAt;
      if (waitMs <= 0) return;
      await stopped.sleep(Math.ceil(waitMs));
      engine.events.emit('wait', 'backoff', performance.now() - startedAt);
    }
  }

  #giveUp({ error, kind }: Failure): Promise<void> {
    const losses = this.#pieces.reverse().map(({ parcel, history }): Loss<T> => {
      const outcome = history.doubtful ? 'uncertain' : history.attempts ? 'failed' : 'unsent';
      return { parcel, outcome, error, kind, isolated: false };
    });
    return this.#route.lose(losses);
  }
}
