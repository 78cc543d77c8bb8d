import { expect, test } from 'vitest';
import { startExample } from './run.ts';

test.each([
  ['wrap-postgres', [], 'DATABASE_URL', {}],
  ['http-ingest', [], 'DATABASE_URL', {}],
  ['csv-import', ['orders.csv', 'orders'], 'DATABASE_URL', {}],
  ['fleet/worker', [], 'DATABASE_URL', {}],
  ['fleet/worker', [], 'NATS_URL', { DATABASE_URL: 'never used' }],
])('%s %j says that it needs %s', async (name, args, variable, env) => {
  const { code, stderr } = await startExample(name, args, env).ended;
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`^(Error: )?Set ${variable}`, 'm'));
});
