import {
  type Context,
  isSpanContextValid,
  type Span,
  type SpanOptions,
  type Tracer,
  type TracerProvider,
  trace,
} from '@opentelemetry/api';
import { SCOPE } from '../names.ts';
import type { Identity } from '../options.ts';
import { safely } from '../safely.ts';

/** Starts spans that carry one writer's name and attributes, on whichever provider is in force. */
export class NamedTracer {
  readonly #identity: Identity;
  readonly #ownProvider: TracerProvider | undefined;
  #provider: TracerProvider | undefined;
  #tracer: Tracer | undefined;

  constructor(identity: Identity, provider: TracerProvider | undefined) {
    this.#identity = identity;
    this.#ownProvider = provider;
  }

  /** Gives nothing while there is no provider. `options` must be fresh, since its attributes are added to. */
  start(operation: string, options: SpanOptions, parent: Context): Span | undefined {
    return safely(() => {
      const provider = this.#ownProvider ?? trace.getTracerProvider();
      if (provider !== this.#provider) {
        this.#tracer = provider.getTracer(SCOPE);
        this.#provider = provider;
      }
      const { name, attributes } = this.#identity;
      options.attributes = Object.assign(options.attributes ?? {}, attributes);
      const span = this.#tracer?.startSpan(`${operation} ${name}`, options, parent);
      return span && isSpanContextValid(span.spanContext()) ? span : undefined;
    });
  }
}
