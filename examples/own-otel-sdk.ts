// An app that sets up OpenTelemetry itself gets the writer's metrics and spans with no further code.
//   npx tsx examples/own-otel-sdk.ts
import { context, metrics, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from '@opentelemetry/sdk-metrics';
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { instrument } from 'batchwise';
import { makeLines, RemoteStore } from './stand-ins/remote-store.ts';

// The app's own setup, in place of startTelemetry(). These exporters keep everything in memory, to print it below.
const spans = new InMemorySpanExporter();
const readings = new InMemoryMetricExporter(AggregationTemporality.CUMULATIVE);
const tracerProvider = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter: spans })] });
const meterProvider = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter: readings })] });
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
trace.setGlobalTracerProvider(tracerProvider);
metrics.setGlobalMeterProvider(meterProvider);

const store = new RemoteStore();
const write = instrument((lines: string[]) => store.write(lines), { name: 'lines', attributes: { region: 'eu' } });

await trace.getTracer('app').startActiveSpan('nightly export', async (span) => {
  await write(makeLines(3000));
  span.end();
});
// Close writers before providers: that ends the span of a search that is still under way.
await write.close();
await Promise.all([tracerProvider.forceFlush(), meterProvider.forceFlush()]);

function printSpans(parentId?: string, indent = ''): void {
  for (const span of spans.getFinishedSpans().filter((span) => span.parentSpanContext?.spanId === parentId)) {
    console.log(indent + span.name);
    printSpans(span.spanContext().spanId, `${indent}  `);
  }
}
printSpans();
for (const { descriptor, dataPoints } of readings.getMetrics().at(-1)?.scopeMetrics[0]?.metrics ?? []) {
  if (descriptor.name !== 'batchwise.items') continue;
  for (const { attributes, value } of dataPoints) console.log(descriptor.name, JSON.stringify(attributes), value);
}
console.log(`Wrote ${write.stats.written} lines to ${store.file}`);

await Promise.all([tracerProvider.shutdown(), meterProvider.shutdown()]);
