import { callable, check, checkOptions, describe, oneOf, type Rule, type Rules, withMethod } from '../rules.ts';
import { Call } from './doors/call.ts';
import { type ConsumeOptions, Consumption } from './doors/consume.ts';
import { Queue } from './doors/queue.ts';
import { openSource } from './doors/source.ts';
import { warnIfCapIsCostly } from './engine/cap-warning.ts';
import type { Engine } from './engine/engine.ts';
import { WriterClosedError } from './errors.ts';
import { Lifecycle } from './lifecycle.ts';
import type { CloseOptions, Writer } from './types.ts';

const closeRules: Rules<CloseOptions> = { signal: withMethod('addEventListener', 'an AbortSignal') };
const consumeRules: Rules<ConsumeOptions> = {
  ...closeRules,
  args: { expected: 'an array', accepts: Array.isArray },
  onProgress: callable,
};

const writerEvent: Rule = { ...oneOf(['batch', 'retry']), expected: "batch or retry (the sizer's are on write.sizer)" };

type AnyWriter<T> = Writer<T, unknown, unknown[], unknown>;

/** Puts the three doors on an engine. Every method works unbound. */
export function createWriter<T>(engine: Engine<T>, name: string): AnyWriter<T> {
  const queue = new Queue(engine);
  const lifecycle = new Lifecycle(engine, queue);
  if (engine.settings.cappedByDefault) warnIfCapIsCostly(engine.sizer, name);

  function write(this: unknown, items: readonly T[], ...args: unknown[]): Promise<unknown[]> {
    if (!Array.isArray(items)) {
      const message = `The writer needs an array, but got ${describe(items)}. Use add for one item, or consume for a source`;
      return Promise.reject(new TypeError(message));
    }
    if (engine.closed) return Promise.reject(new WriterClosedError());
    return engine.tracing.runCall(items.length, () => new Call(engine, this, args).write(items));
  }

  const subscription =
    (method: 'on' | 'once' | 'off'): AnyWriter<T>['on'] =>
    (event, listener) => {
      check('event', event, writerEvent);
      check('listener', listener, callable);
      engine.events[method](event, listener as () => void);
      return writer;
    };

  const members: Omit<AnyWriter<T>, 'stats'> = {
    add: (item) => queue.add(item),
    async consume(source, options = {}) {
      checkOptions(options, consumeRules);
      if (engine.closed) throw new WriterClosedError();
      return await new Consumption(engine, options).consume(openSource(source), options.signal);
    },
    ready: () => queue.ready(),
    flush: () => lifecycle.flush(),
    close(options = {}) {
      try {
        checkOptions(options, closeRules);
      } catch (error) {
        return Promise.reject(error);
      }
      return lifecycle.close(options.signal);
    },
    [Symbol.asyncDispose]: () => lifecycle.close(undefined),
    sizer: engine.sizer,
    on: subscription('on'),
    once: subscription('once'),
    off: subscription('off'),
  };
  const stats = { get: () => engine.ledger.stats, enumerable: true };
  const writer = Object.defineProperty(Object.assign(write, members), 'stats', stats) as AnyWriter<T>;
  return writer;
}
