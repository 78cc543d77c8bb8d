import { context, metrics, trace } from '@opentelemetry/api';
import { InMemorySpanExporter } from '@opentelemetry/sdk-trace';
import { startTelemetry } from 'batchwise/telemetry';
import { onTestFinished } from 'vitest';

function parseSample(line) {
  const [, name, labels = '', value] = /^(\w+)(?:\{(.*)\})? (\S+)$/.exec(line);
  const pairs = [...labels.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map(([, key, text]) => [
    key,
    JSON.parse(`"${text}"`),
  ]);
  return { name, labels: Object.fromEntries(pairs), value: Number(value) };
}

/** Starts the real SDK for one test, with the Prometheus exporter on a free port and spans in memory. */
export async function observe(options = {}) {
  const exporter = new InMemorySpanExporter();
  exporter.shutdown = async () => {};
  const telemetry = await startTelemetry({ prometheus: { port: 0 }, traces: { exporter }, ...options });
  onTestFinished(telemetry.shutdown);
  return {
    ...telemetry,
    scrape: async () => {
      const text = await (await fetch(telemetry.metricsUrl)).text();
      const samples = text
        .split('\n')
        .filter((line) => /^\w/.test(line))
        .map(parseSample);
      const matching = (name, labels = {}) =>
        samples.filter(
          (sample) =>
            sample.name === `batchwise_${name}` &&
            Object.entries(labels).every(([key, text]) => sample.labels[key] === text),
        );
      /** The sum over the matching series, or undefined if there is none. */
      const value = (name, labels) =>
        matching(name, labels).reduce((sum, sample) => (sum ?? 0) + sample.value, undefined);
      return { text, samples, matching, value };
    },
    /** Shuts down, which ends open spans and exports them all. */
    spans: async () => {
      await telemetry.shutdown();
      return exporter.getFinishedSpans();
    },
  };
}

export function inSpan(name, work) {
  return trace.getTracer('test').startActiveSpan(name, (span) => {
    const result = work(span);
    span.end();
    return result;
  });
}

export function unregisterProviders() {
  for (const api of [metrics, trace, context]) api.disable();
}

export const named = (spans, name) => spans.filter((span) => span.name === name);
export const parentOf = (spans, child) =>
  spans.find((span) => span.spanContext().spanId === child.parentSpanContext?.spanId);
