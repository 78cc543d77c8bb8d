import { context, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { getNumberFromEnv, getStringFromEnv } from '@opentelemetry/core';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import type { Resource } from '@opentelemetry/resources';
import {
  AlwaysOffSampler,
  AlwaysOnSampler,
  BatchSpanProcessor,
  ParentBasedSampler,
  type Sampler,
  type SpanExporter,
  type SpanLimits,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from '@opentelemetry/sdk-trace';
import { check, oneOf } from '../../src/rules.ts';
import { endOpenTunes } from '../spans/tune-spans.ts';
import type { TracesOptions } from './options.ts';
import { alreadyRegistered, type Cleanup } from './setup.ts';

// The trace SDK reads no OTEL_* variable itself, so this file does.

/** Registers a tracer provider. If spans have nowhere to go, it samples none. */
export function startTraces(options: TracesOptions, resource: Resource, cleanups: Cleanup[]): void {
  const exporter = chooseExporter(options);
  const provider = new TracerProvider({
    resource,
    sampler: exporter ? samplerFromEnv() : new AlwaysOffSampler(),
    spanLimits: spanLimitsFromEnv(),
    spanProcessors: exporter ? [batchProcessor(exporter)] : [],
  });
  if (!trace.setGlobalTracerProvider(provider)) throw alreadyRegistered('tracer', 'traces');
  cleanups.push(() => {
    endOpenTunes();
    trace.disable();
    return provider.shutdown();
  });
  // Before Node 24 a context manager slows every promise, so there is none unless it is of use.
  if (exporter && context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable())) {
    cleanups.push(() => context.disable());
  }
}

function chooseExporter({ url, exporter }: TracesOptions): SpanExporter | undefined {
  if (exporter) return exporter;
  if (url) return new OTLPTraceExporter({ url: new URL(url).pathname === '/' ? new URL('v1/traces', url).href : url });

  const otlp = (name: string): string | undefined =>
    getStringFromEnv(`OTEL_EXPORTER_OTLP_TRACES_${name}`) ?? getStringFromEnv(`OTEL_EXPORTER_OTLP_${name}`);
  if (!otlp('ENDPOINT') || getStringFromEnv('OTEL_TRACES_EXPORTER') === 'none') return undefined;
  if (otlp('PROTOCOL') === 'grpc') {
    throw new Error(
      'startTelemetry sends OTLP over HTTP, not grpc. Set traces.url, or pass a traces.exporter for gRPC',
    );
  }
  return new OTLPTraceExporter();
}

function samplerFromEnv(): Sampler {
  const roots = {
    always_on: new AlwaysOnSampler(),
    always_off: new AlwaysOffSampler(),
    traceidratio: new TraceIdRatioBasedSampler(getNumberFromEnv('OTEL_TRACES_SAMPLER_ARG') ?? 1),
  };
  const samplers = new Map<string, Sampler>(
    Object.entries(roots).flatMap(([name, root]) => [
      [name, root],
      [`parentbased_${name}`, new ParentBasedSampler({ root })],
    ]),
  );
  const name = getStringFromEnv('OTEL_TRACES_SAMPLER')?.toLowerCase() ?? 'parentbased_always_on';
  check('OTEL_TRACES_SAMPLER', name, oneOf([...samplers.keys()]));
  return samplers.get(name) as Sampler;
}

function spanLimitsFromEnv(): SpanLimits {
  const limit = (name: string): number | undefined =>
    getNumberFromEnv(`OTEL_SPAN_${name}_LIMIT`) ?? getNumberFromEnv(`OTEL_${name}_LIMIT`);
  return {
    attributeCountLimit: limit('ATTRIBUTE_COUNT'),
    attributeValueLengthLimit: limit('ATTRIBUTE_VALUE_LENGTH'),
    eventCountLimit: getNumberFromEnv('OTEL_SPAN_EVENT_COUNT_LIMIT'),
    linkCountLimit: getNumberFromEnv('OTEL_SPAN_LINK_COUNT_LIMIT'),
  };
}

function batchProcessor(exporter: SpanExporter): BatchSpanProcessor {
  return new BatchSpanProcessor({
    exporter,
    scheduledDelayMillis: getNumberFromEnv('OTEL_BSP_SCHEDULE_DELAY'),
    exportTimeoutMillis: getNumberFromEnv('OTEL_BSP_EXPORT_TIMEOUT'),
    maxQueueSize: getNumberFromEnv('OTEL_BSP_MAX_QUEUE_SIZE'),
    maxExportBatchSize: getNumberFromEnv('OTEL_BSP_MAX_EXPORT_BATCH_SIZE'),
  });
}
