import { EventEmitter } from 'eventemitter3';
import { callable, check } from './rules.ts';

type Listener = (this: unknown, ...args: unknown[]) => unknown;

function warnOfListener(error: unknown): void {
  process.emitWarning(error instanceof Error || typeof error === 'string' ? error : 'A batchwise listener threw');
}

const guards = new WeakMap<Listener, Listener>();

/** Wraps code that only watches, so that nothing it throws can change an outcome. One listener has one guard. */
export function guarded<L>(watcher: L): L {
  check('listener', watcher, callable);
  const listener = watcher as Listener;
  let guard = guards.get(listener);
  if (!guard) {
    guard = function (...args): void {
      try {
        const result = listener.apply(this, args);
        if (result instanceof Promise) result.catch(warnOfListener);
      } catch (error) {
        warnOfListener(error);
      }
    };
    guards.set(listener, guard).set(guard, guard);
  }
  return guard as L;
}

/** An emitter on which a listener that throws stops neither its caller nor the other listeners. */
export class Emitter<Events extends object> extends EventEmitter<Events> {
  static {
    for (const method of ['on', 'once', 'addListener', 'off', 'removeListener']) {
      const inherited = Reflect.get(EventEmitter.prototype, method) as Listener;
      const guarding: Listener = function (name, listener, ...rest) {
        return inherited.call(this, name, listener && guarded(listener), ...rest);
      };
      Reflect.set(Emitter.prototype, method, guarding);
    }
  }
}
