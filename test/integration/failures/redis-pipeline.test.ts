import { Redis } from 'ioredis';
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished } from 'vitest';
import { type Hash, redisHashWriter } from '../../../examples/recipes/redis-pipeline.ts';
import { range } from '../../support/writer.ts';
import type { Server } from '../servers/process.ts';
import { startProxy } from '../servers/proxy.ts';
import { startRedis } from '../servers/redis.ts';

const hashes: Hash[] = range(5000).map((id) => ({ key: `user:${id}`, fields: { visits: String(id) } }));

let server: Server;
let redis: Redis;
beforeAll(async () => {
  server = await startRedis();
  redis = new Redis(server.port, server.host);
});
afterAll(async () => {
  redis.disconnect();
  await server.stop();
});
beforeEach(async () => {
  await redis.flushall();
});

const readBack = (some: Hash[]) =>
  Promise.all(some.map(async ({ key }) => ({ key, fields: await redis.hgetall(key) })));

it('hands the commands that fail inside a pipeline to deadLetter, and writes the rest', async () => {
  const isTaken = ({ key }: Hash) => key === 'user:51' || key === 'user:4000';
  for (const { key } of hashes.filter(isTaken)) await redis.set(key, 'not a hash');
  const dead: Hash[] = [];
  const write = redisHashWriter(redis, { deadLetter: (items) => void dead.push(...items) });

  await write(hashes);

  const others = hashes.filter((hash) => !isTaken(hash));
  expect(dead).toEqual(hashes.filter(isTaken));
  expect(await readBack(others)).toEqual(others);
  expect(write.stats).toMatchObject({ written: 4998, failed: 2 });
});

it('sends again the commands whose replies were lost with the connection', async () => {
  const proxy = await startProxy(server.port);
  onTestFinished(proxy.stop);
  // With its own retries off, ioredis fails the commands that were in flight.
  const unreliable = new Redis(proxy.port, proxy.host, { maxRetriesPerRequest: 0 }).on('error', () => {});
  onTestFinished(() => unreliable.disconnect());
  await unreliable.ping();
  const write = redisHashWriter(unreliable);

  proxy.loseAnswer(':1\r\n');
  await write(hashes);

  expect(await readBack(hashes)).toEqual(hashes);
  expect(write.stats.retries).toBeGreaterThan(0);
});
