import { AsyncLocalStorage } from 'node:async_hooks';

const storage = new AsyncLocalStorage<Scope>();
let openScopes = 0;

/** One run of user code that a writer waits for. If that code waited for the writer in turn, both would hang. */
export class Scope {
  readonly hook: 'fn' | 'deadLetter';
  readonly #writer: object;
  readonly #queued: boolean;
  #parent: Scope | undefined = Scope.#current();
  #open = true;
  #afterwards: (() => void)[] | undefined;

  /** `queued` is true for code that the `add` queue waits for. The scope must be closed. */
  constructor(writer: object, hook: Scope['hook'], queued: boolean) {
    this.hook = hook;
    this.#writer = writer;
    this.#queued = queued;
    openScopes++;
  }

  /** The open scope of this writer that the calling code is inside, if any. */
  static around(writer: object, queuedOnly: boolean): Scope | undefined {
    for (let scope = Scope.#current(); scope; scope = scope.#parent) {
      if (scope.#open && scope.#writer === writer && (scope.#queued || !queuedOnly)) return scope;
    }
    return undefined;
  }

  static #current(): Scope | undefined {
    return openScopes ? storage.getStore() : undefined;
  }

  run<R>(code: () => R): R {
    return storage.run(this, code);
  }

  close(): void {
    if (!this.#open) return;
    this.#open = false;
    this.#parent = undefined;
    // Before Node 24, a storage that is enabled slows every promise in the process.
    if (--openScopes === 0) storage.disable();
    for (const act of this.#afterwards ?? []) act();
  }

  /** Starts `work` when the scope closes. If the code inside waits for it first, it is refused and never starts. */
  defer<V>(verb: string, work: () => Promise<V>): Promise<V> {
    let refused = false;
    let refuse: (error: Error) => void;
    const promise = new WatchedPromise<V>((resolve, reject) => {
      refuse = reject;
      (this.#afterwards ??= []).push(() => refused || resolve(work()));
    });
    promise.onWait = (): void => {
      if (!this.#open) return;
      refused = true;
      refuse(new Error(`${verb}() cannot be awaited inside the writer's own function or deadLetter: it would hang`));
    };
    return promise;
  }
}

/** Tells when anyone waits for its value. A `catch` alone is not waiting. */
class WatchedPromise<V> extends Promise<V> {
  onWait: (() => void) | undefined;

  // oxlint-disable-next-line unicorn/no-thenable -- `await` calls `then` on a subclass, which is the point.
  override then<A = V, B = never>(
    onValue?: ((value: V) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    if (onValue) this.onWait?.();
    return Object.assign(super.then(onValue, onError), { onWait: this.onWait });
  }
}
