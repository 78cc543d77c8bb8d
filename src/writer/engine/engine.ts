import { Emitter, guarded } from '../../emitter.ts';
import { Sizer, type Timing } from '../../sizer/sizer.ts';
import type { EngineEvents } from '../events.ts';
import { Evidence } from '../failures/evidence.ts';
import type { Loss } from '../failures/loss.ts';
import { Streak } from '../failures/streak.ts';
import { Throttle } from '../failures/throttle.ts';
import type { WriterSettings } from '../options.ts';
import type { Tracing } from '../tracing.ts';
import type { Lane } from './lane.ts';
import { Ledger } from './ledger.ts';
import { Pacer } from './pacer.ts';
import { Scope } from './reentry.ts';
import { Sink } from './sink.ts';
import { Tripwire } from './tripwire.ts';

export type BatchFunction<T> = (this: unknown, items: T[], ...args: unknown[]) => unknown;

/** What all the doors of one writer share. */
export class Engine<T> {
  readonly fn: BatchFunction<T>;
  readonly settings: WriterSettings<T>;
  readonly tracing: Tracing;
  readonly sizer: Sizer;
  readonly sink: Sink<T>;
  readonly evidence: Evidence;
  readonly throttle: Throttle;
  readonly streak: Streak;
  readonly pacer = new Pacer();
  readonly events = new Emitter<EngineEvents>();
  readonly ledger = new Ledger(this.events);
  readonly lanes = new Set<Lane<T>>();
  /** Trips when `close` stops waiting. */
  readonly abandoned = new Tripwire();
  /** The items that were given up on for that reason. */
  readonly stranded = new Set<Loss<T>>();
  /** Tells the sizer of a batch that is written, which a strategy that throws must not undo. */
  readonly record: (timing: Timing) => void = guarded((timing) => this.sizer.record(timing));
  closed = false;

  constructor(fn: BatchFunction<T>, settings: WriterSettings<T>, tracing: Tracing) {
    this.fn = fn;
    this.settings = settings;
    this.tracing = tracing;
    this.sizer = new Sizer(settings.sizer);
    this.sink = new Sink(settings, tracing);
    this.evidence = new Evidence(this.sizer, settings.sizer);
    this.streak = new Streak(settings.maxConsecutiveFailures);
    this.throttle = new Throttle(settings.concurrency);
  }

  /** The size to cut now. `untuned` stands in where the sizer gives none. */
  batchSize(untuned: number): number {
    const size = this.sizer.next();
    return size ? Math.min(size, this.evidence.cap) : untuned;
  }

  /** The user code of this writer that the calling code is inside, if any. */
  scopeAround({ queuedOnly }: { readonly queuedOnly: boolean }): Scope | undefined {
    return Scope.around(this.sink, queuedOnly);
  }

  settleLost(loss: Loss<T>): void {
    this.ledger.settle(loss.outcome, loss.parcel.size);
    if (this.abandoned.failure) this.stranded.add(loss);
  }

  /** Hands items to `deadLetter`, and throws what it throws. False means that `close` would not wait for it. */
  async deadLetter(loss: Loss<T>, queued: boolean): Promise<boolean> {
    const { deadLetter } = this.settings;
    const { parcel, error, outcome } = loss;
    const scope = new Scope(this.sink, 'deadLetter', queued);
    const startedAt = performance.now();
    const handOver = async (): Promise<true> => {
      await deadLetter?.(parcel.items(), { error, outcome });
      return true;
    };
    try {
      if (await this.abandoned.race(scope.run(handOver))) return true;
      this.stranded.add(loss);
      return false;
    } finally {
      scope.close();
      this.events.emit('wait', 'deadLetter', performance.now() - startedAt);
    }
  }
}
