import { SpanStatusCode, trace } from '@opentelemetry/api';
import { createSizer, hillClimb, instrument, instrumentSizer } from 'batchwise';
import { expect, onTestFinished, test, vi } from 'vitest';
import { inSpan, named, observe, parentOf } from '../support/otel.ts';
import { drive } from '../support/sizer.ts';
import { range, sleep } from '../support/writer.ts';

const query = () => sleep(1).then(() => inSpan('query', () => {}));
const peaked = (size) => 16 + size / 100 + (size / 1000) ** 2;
const traceOf = (span) => span.spanContext().traceId;

function lineage(spans, span) {
  return span ? [span.name, ...lineage(spans, parentOf(spans, span))] : [];
}

test.each([
  ['an async function', query],
  // oxlint-disable-next-line unicorn/no-thenable -- a query builder runs only when it is awaited.
  ['a lazy builder', () => ({ then: (resolve) => query().then(resolve) })],
])("a driver's span from %s sits under batch, under write, in a writer made before the provider", async (_, fn) => {
  const write = instrument(fn, { name: 'orders', batchSize: 2, attributes: { region: 'eu' } });
  const otel = await observe();
  await inSpan('request', () => write(range(3)));
  const spans = await otel.spans();
  const path = ['query', 'batch orders', 'write orders', 'request'];
  expect(named(spans, 'query').map((span) => lineage(spans, span))).toEqual([path, path]);
  expect(named(spans, 'batch orders')[1].attributes).toEqual({
    'batchwise.name': 'orders',
    region: 'eu',
    'batchwise.door': 'call',
    'batchwise.batch.size': 1,
    'batchwise.batch.written': 1,
    'batchwise.batch.attempt': 1,
  });
});

test('a failure gives spans a status and an error type, and no message', async () => {
  const otel = await observe();
  const error = Object.assign(new Error('secret'), { code: '23505', severity: 'ERROR' });
  await instrument(() => Promise.reject(error), { name: 'orders' })(['secret']).catch(() => {});
  const spans = (await otel.spans()).map(({ status, attributes, events }) => ({ status, attributes, events }));
  const failed = { status: { code: SpanStatusCode.ERROR }, attributes: { 'error.type': '23505' }, events: [] };
  expect(spans).toMatchObject([failed, failed]);
  expect(JSON.stringify(spans)).not.toContain('secret');
});

test.each([
  [3, 3, 0],
  [500, 128, 372],
])('1,000 items from %i spans give a batch of its own trace with %i links', async (callers, links, dropped) => {
  const otel = await observe();
  const write = instrument(query, { name: 'orders', batchSize: 1000 });
  const shares = range(callers).map((caller) => range(1000).filter((item) => item % callers === caller));
  await Promise.all(shares.flatMap((items) => inSpan('request', () => items.map((item) => write.add(item)))));
  const spans = await otel.spans();
  const [batch] = named(spans, 'batch orders');
  expect(lineage(spans, named(spans, 'query')[0])).toEqual(['query', 'batch orders']);
  expect([batch.links.length, batch.droppedLinksCount]).toEqual([links, dropped]);
  expect(batch.attributes['batchwise.batch.callers']).toBe(callers);
  expect(named(spans, 'request').map(traceOf)).not.toContain(traceOf(batch));
});

test('each of 1,000 batches of one consume has its own trace, linked back', async () => {
  const otel = await observe();
  const write = instrument(() => {}, { name: 'orders', batchSize: 1 });
  await inSpan('import', () => write.consume(range(1000)));
  const spans = await otel.spans();
  const batches = named(spans, 'batch orders');
  expect(new Set(batches.map(traceOf)).size).toBe(1000);
  const linked = new Set(batches.map(({ links }) => links[0].context));
  expect([...linked]).toEqual([named(spans, 'import')[0].spanContext()]);
});

test('a search is one trace, with its events under tune, for a sizer watched before the provider', async () => {
  const sizer = createSizer({ strategy: hillClimb() });
  onTestFinished(instrumentSizer(sizer, { name: 'orders' }));
  const otel = await observe();
  inSpan('request', () => drive(sizer, 500, peaked));
  drive(sizer, 2000, (size) => 2 * peaked(size));
  const spans = await otel.spans();

  const tunes = named(spans, 'tune orders');
  const eventsUnder = (tune) => spans.filter((span) => parentOf(spans, span) === tune);
  expect(tunes.map((tune) => [tune.parentSpanContext, tune.attributes['batchwise.reason']])).toEqual([
    [undefined, undefined],
    [undefined, 'slower'],
  ]);
  expect(tunes[0].attributes).toMatchObject({
    'batchwise.tune.ended_by': 'settled',
    'batchwise.sizer.best_batch_size': 4000,
  });
  expect(eventsUnder(tunes[0]).map((span) => span.name)).toEqual([
    ...Array(4).fill('new_best orders'),
    ...Array(16).fill('step_shrink orders'),
    'mode_switch orders',
  ]);
  expect(eventsUnder(tunes[0])[4].attributes).toMatchObject({ 'batchwise.step.from': 500, 'batchwise.step.to': 450 });
  expect(eventsUnder(tunes[1])[0].attributes).toMatchObject({ 'batchwise.mode.to': 'searching' });
});

test.each([
  ['close', (write) => write.close(), 'close'],
  ['shutdown', () => {}, 'close'],
  ['60 s', () => vi.advanceTimersByTimeAsync(60_000), 'timeout'],
])('a search that has not settled has its span ended by %s', async (_, end, ending) => {
  const otel = await observe();
  vi.useFakeTimers();
  const write = instrument(() => {}, { name: 'orders' });
  await write([1]);
  await end(write);
  vi.useRealTimers();
  const tunes = named(await otel.spans(), 'tune orders');
  expect(tunes.map((span) => span.attributes['batchwise.tune.ended_by'])).toEqual([ending]);
});

test('a ceiling that changes outside a search has a tune trace to itself', async () => {
  const otel = await observe();
  const sizer = createSizer({ batchSize: 100 });
  onTestFinished(instrumentSizer(sizer, { name: 'orders', tracerProvider: trace.getTracerProvider() }));
  sizer.recordTooLarge({ size: 100 });
  const spans = await otel.spans();
  expect(lineage(spans, spans[0])).toEqual(['ceiling_change orders', 'tune orders']);
  expect(spans[0].attributes['batchwise.ceiling.to']).toBe(50);
});
