import { expect, test } from 'vitest';
import { freePort } from '../servers/process.ts';
import { runExample, useDatabase } from './run.ts';

const database = await useDatabase();

test('a call with more orders than one statement can take writes each once', async () => {
  await runExample('wrap-postgres', [], { ...database.env, OTEL_EXPORTER_PROMETHEUS_PORT: String(await freePort()) });

  expect(await database.count('orders')).toBe(200_000);
  const intact = `SELECT DISTINCT cents FROM orders WHERE cents < 200000 AND customer = 'customer-' || cents % 500`;
  expect(await database.count(`(${intact}) AS intact`)).toBe(200_000);
});
