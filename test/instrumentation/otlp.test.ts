import { json } from 'node:stream/consumers';
import { trace } from '@opentelemetry/api';
import { instrument } from 'batchwise';
import { startTelemetry } from 'batchwise/telemetry';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { startHttp } from '../integration/servers/http.ts';

let receiver;
let requests;

beforeEach(async () => {
  requests = [];
  for (const name of Object.keys(process.env)) if (name.startsWith('OTEL_')) vi.stubEnv(name, undefined);
  receiver = await startHttp(async (request, response) => {
    requests.push({ path: request.url, headers: request.headers, body: await json(request) });
    response.writeHead(200, { 'content-type': 'application/json' }).end('{}');
  });
});

afterEach(async () => {
  vi.unstubAllEnvs();
  await receiver.stop();
});

/** Two traced callers add an item each, which leave in one batch. Gives the spans that were received. */
async function writeOneBatch(options = {}) {
  const telemetry = await startTelemetry({ prometheus: false, ...options });
  const write = instrument((_items: string[]) => {}, { name: 'orders', batchSize: 2 });
  const add = (item) =>
    trace.getTracer('app').startActiveSpan('request', (span) => write.add(item).finally(() => span.end()));
  await Promise.all(['secret-1', 'secret-2'].map(add));
  await write.close();
  await telemetry.shutdown();
  return requests
    .flatMap(({ body }) => body.resourceSpans)
    .flatMap(({ scopeSpans }) => scopeSpans)
    .flatMap(({ spans }) => spans);
}

test('a batch arrives at traces.url with its size and a link to each caller, and without its items', async () => {
  const spans = await writeOneBatch({ serviceName: 'shop', traces: { url: receiver.url } });
  const batch = spans.find(({ name }) => name === 'batch orders');
  const callers = spans.filter(({ name }) => name === 'request').map(({ traceId, spanId }) => ({ traceId, spanId }));

  expect(callers).toHaveLength(2);
  expect(batch.links).toMatchObject(callers);
  expect(batch.parentSpanId).toBeUndefined();
  expect(batch.attributes).toContainEqual({ key: 'batchwise.batch.size', value: { intValue: 2 } });
  const [{ path, body }] = requests;
  expect(path).toBe('/v1/traces');
  expect(body.resourceSpans[0].resource.attributes).toContainEqual({
    key: 'service.name',
    value: { stringValue: 'shop' },
  });
  expect(JSON.stringify(requests)).not.toContain('secret');
});

test('traces.url keeps its path, and wins over the variables', async () => {
  vi.stubEnv('OTEL_EXPORTER_OTLP_ENDPOINT', `${receiver.url}/variable`);
  await writeOneBatch({ traces: { url: `${receiver.url}/option` } });
  expect(requests).toMatchObject([{ path: '/option' }]);
});

test.each([
  ['OTEL_EXPORTER_OTLP_ENDPOINT', '/otlp/v1/traces'],
  ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', '/otlp'],
])('%s sends spans to %s, with their links and OTEL_EXPORTER_OTLP_HEADERS', async (variable, path) => {
  vi.stubEnv(variable, `${receiver.url}/otlp`);
  vi.stubEnv('OTEL_EXPORTER_OTLP_HEADERS', 'x-tenant=shop');
  const spans = await writeOneBatch();
  expect(requests).toMatchObject([{ path, headers: { 'x-tenant': 'shop' } }]);
  expect(spans.find(({ name }) => name === 'batch orders').links).toHaveLength(2);
});

test('traces: false sends nothing, whatever the variables say', async () => {
  vi.stubEnv('OTEL_EXPORTER_OTLP_ENDPOINT', receiver.url);
  expect(await writeOneBatch({ traces: false })).toEqual([]);
});
