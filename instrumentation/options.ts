import type { Attributes, MeterProvider, TracerProvider } from '@opentelemetry/api';
import { object, type Rules, text, withMethod } from '../src/rules.ts';
import { ATTRIBUTE } from './names.ts';

export interface TelemetryOptions {
  /**
   * Tells this writer from others in metrics and spans. Each name is a set of series, so keep names few.
   * @default the function's name, else `writer-1`, `writer-2`…
   */
  readonly name?: string | undefined;
  /** Added to every metric and span. */
  readonly attributes?: Attributes | undefined;
  /** @default the global provider, even if it is registered later */
  readonly meterProvider?: MeterProvider | undefined;
  /** @default the global provider, even if it is registered later */
  readonly tracerProvider?: TracerProvider | undefined;
}

const isScalar = (value: unknown): boolean => ['string', 'number', 'boolean', 'undefined'].includes(typeof value);

export const telemetryRules: Rules<TelemetryOptions> = {
  name: text,
  attributes: {
    expected: 'an object of strings, numbers, booleans or arrays of them',
    accepts: (value) => object.accepts(value) && Object.values(Object(value)).flat().every(isScalar),
  },
  meterProvider: withMethod('getMeter', 'a MeterProvider'),
  tracerProvider: withMethod('getTracer', 'a TracerProvider'),
};

/** Whom metrics and spans are about. */
export interface Identity {
  readonly name: string;
  readonly attributes: Attributes;
}

/** Code that wraps a function for each request would otherwise make new series without end. */
const MOST_NUMBERED_NAMES = 32;
let unnamed = 0;

export function identify(options: TelemetryOptions, functionName?: string): Identity {
  const name =
    options.name ?? (functionName || (++unnamed <= MOST_NUMBERED_NAMES ? `writer-${unnamed}` : 'writer-other'));
  return { name, attributes: { ...options.attributes, [ATTRIBUTE.name]: name } };
}
