import type { Queue } from './doors/queue.ts';
import type { Engine } from './engine/engine.ts';
import { BatchError } from './errors.ts';
import { listItems, outsideFailure } from './failures/loss.ts';

const ANY_SCOPE = { queuedOnly: false };

/** The two ways to wait for a whole writer. */
export class Lifecycle<T> {
  readonly #engine: Engine<T>;
  readonly #queue: Queue<T>;
  #drained: Promise<void> | undefined;
  #interrupted = false;

  constructor(engine: Engine<T>, queue: Queue<T>) {
    this.#engine = engine;
    this.#queue = queue;
  }

  flush(): Promise<void> {
    return this.#engine.scopeAround(ANY_SCOPE)?.defer('flush', () => this.flush()) ?? this.#flush();
  }

  close(signal: AbortSignal | undefined): Promise<void> {
    return this.#engine.scopeAround(ANY_SCOPE)?.defer('close', () => this.close(signal)) ?? this.#close(signal);
  }

  async #flush(): Promise<void> {
    const { deadLetters } = this.#queue;
    await Promise.all([...Array.from(this.#engine.lanes, (lane) => lane.flush()), deadLetters.settled()]);
    deadLetters.report({ ever: false });
  }

  async #close(signal: AbortSignal | undefined): Promise<void> {
    const abandon = (): void => this.#abandon(signal?.reason);
    // A later call only waits, and leaves the report to the first, unless its own signal ends the wait.
    const first = !this.#drained;
    this.#drained ??= this.#drain();
    if (signal?.aborted) abandon();
    signal?.addEventListener('abort', abandon);
    await this.#drained;
    signal?.removeEventListener('abort', abandon);

    const { abandoned, stranded, ledger } = this.#engine;
    const { deadLetters } = this.#queue;
    if (!first && !signal?.aborted) return;
    if (abandoned.failure && (stranded.size || this.#interrupted)) {
      const { error: cause, kind } = abandoned.failure;
      const lost = listItems([...deadLetters.takeReturned(), ...stranded]);
      throw new BatchError({ cause, kind, written: ledger.stats.written, ...lost });
    }
    deadLetters.report({ ever: true });
  }

  async #drain(): Promise<void> {
    const engine = this.#engine;
    engine.closed = true;
    this.#queue.seal();
    await Promise.all(Array.from(engine.lanes, async (lane) => await lane.done));
    await this.#queue.deadLetters.settled();
    engine.pacer.stop();
    engine.events.emit('close');
  }

  #abandon(reason: unknown): void {
    const failure = outsideFailure(reason);
    for (const lane of this.#engine.lanes) {
      // A source that is cut off between batches strands no item, and yet was not drained.
      if (lane.door.traits.pulls) this.#interrupted = true;
      lane.stop(failure);
    }
    this.#engine.abandoned.trip(failure);
    this.#engine.sink.abandon();
  }
}
