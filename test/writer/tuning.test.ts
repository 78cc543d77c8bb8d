import { instrument } from 'batchwise';
import { describe, expect, test } from 'vitest';
import { seeded } from '../support/random.ts';
import { atomicSink, errors, finish, range, silenceWarnings, sleep, useFakeTimers } from '../support/writer.ts';

useFakeTimers();

/** Throughput peaks at 200 items. Batches queue for a fixed number of workers. */
function sinkWithWorkers(workers, random) {
  const freeAt = Array(workers).fill(0);
  return (items) => {
    const now = performance.now();
    const worker = freeAt.indexOf(Math.min(...freeAt));
    const costMs = (40 + items.length / 5 + items.length ** 2 / 1000) * (0.9 + 0.2 * random());
    freeAt[worker] = Math.max(now, freeAt[worker]) + costMs;
    return sleep(freeAt[worker] - now);
  };
}

describe.each([
  ['a call', (write, items) => write(items)],
  ['add', (write, items) => Promise.all(items.map((item) => write.add(item)))],
  ['consume', (write, items) => write.consume(items)],
])('through %s', (_, send) => {
  test.each([
    [1, 1],
    [4, 1],
    [4, 2],
    [4, 4],
  ])('at concurrency %i on %i workers, it reaches 90% of the best fixed size', async (concurrency, workers) => {
    async function virtualMs(config) {
      const write = instrument(sinkWithWorkers(workers, seeded(1)), { concurrency, idempotent: true, ...config });
      const start = performance.now();
      return (await finish(send(write, range(100_000)).then(() => performance.now() - start))).value;
    }
    expect((await virtualMs({ batchSize: 200 })) / (await virtualMs({ random: seeded(2) }))).toBeGreaterThan(0.9);
  });
});

test('four writers that share one throttling sink lose nothing, and none starves', async () => {
  let [tokens, filledAt] = [2000, performance.now()];
  const sink = atomicSink(
    (items) => {
      tokens = Math.min(2000, tokens + 5 * (performance.now() - filledAt));
      filledAt = performance.now();
      if (items.length > tokens) return errors.throttled();
      tokens -= items.length;
    },
    (items) => 20 + items.length / 50,
  );
  const writers = range(4).map((seed) => instrument(sink.fn, { atomicBatches: true, random: seeded(seed) }));
  await finish(Promise.all(writers.map((write, index) => write(range(100_000, index * 100_000)))));
  expect([sink.stored.length, new Set(sink.stored).size]).toEqual([400_000, 400_000]);
  const firstHalf = sink.stored.slice(0, 200_000);
  const shares = range(4).map((index) => firstHalf.filter((item) => Math.floor(item / 100_000) === index).length);
  expect(Math.min(...shares)).toBeGreaterThan(20_000);
});

test.each([
  ['a sink with latency', {}, 30, 1],
  ['a sink that gains little from larger batches', {}, 0.5, 0],
  ['an explicit maximum', { maxBatchSize: 1000 }, 30, 0],
])('the default cap warns once, and only where it costs: %s', async (_, config, latencyMs, warnings) => {
  const warn = silenceWarnings();
  const write = instrument((items) => sleep(latencyMs + items.length / 100), { random: seeded(1), ...config });
  await finish(write(range(200_000)));
  expect(warn.mock.calls.map(([message]) => /atomicBatches or idempotent/.test(message))).toEqual(
    Array(warnings).fill(true),
  );
});
