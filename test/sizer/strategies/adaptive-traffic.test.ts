import { createSizer } from 'batchwise';
import { describe, expect, test } from 'vitest';
import { share } from '../../../bench/sizing/sharing.ts';
import { mean } from '../../../bench/statistics.ts';
import { seeded } from '../../support/random.ts';
import { efficiency, linear, noisy, peaked, SEEDS, searchesOf } from '../../support/sinks.ts';
import { drive } from '../../support/sizer.ts';

/** Runs batches that hold at most `demand()` items, and gives the sizes that were asked for. */
function supply(sizer, batches, cost, demand) {
  return Array.from({ length: batches }, () => {
    const asked = sizer.next();
    const size = Math.min(asked, demand());
    sizer.record({ size, durationMs: cost(size) });
    return asked;
  });
}

describe('part-full batches', () => {
  const random = seeded(1);
  const demands: [string, () => number][] = [
    ['one item at a time', () => 1],
    ['a trickle', () => Math.ceil(5 * random())],
    ['arrays of 300', () => 300],
  ];

  test.each(demands)('with %s it settles, neither collapses nor soars, and follows demand back up', (_, demand) => {
    const sizer = createSizer();
    const cost = noisy(peaked, 1);
    const asked = supply(sizer, 2000, cost, demand).slice(50);
    expect(sizer.state).toMatchObject({ mode: 'surveillance', limitedBy: 'demand' });
    expect(sizer.next()).toBeGreaterThanOrEqual(32);
    expect(Math.max(...asked)).toBeLessThan(2500);
    expect(efficiency(peaked, drive(sizer, 100, cost).slice(20))).toBeGreaterThan(0.92);
  });

  test.each(demands)('a lull of %s leaves the size that was found', (_, demand) => {
    const sizer = createSizer();
    const cost = noisy(peaked, 2);
    drive(sizer, 300, cost);
    supply(sizer, 2000, cost, demand);
    expect(efficiency(peaked, drive(sizer, 30, cost))).toBeGreaterThan(0.93);
  });

  test('arrays of 300 are cut where smaller batches are faster, even from a larger start', () => {
    const sizer = createSizer({ initialBatchSize: 1000 });
    const cost = (size) => 4 + 0.02 * size + (size / 32) ** 2;
    supply(sizer, 100, cost, () => 300);
    expect(efficiency(cost, [sizer.state.bestBatchSize])).toBeGreaterThan(0.95);
  });
});

describe('batches in flight together', () => {
  const servers = [
    ['queue', 1],
    ['queue', 2],
    ['queue', 4],
    ['slices', 1],
    ['slices', 2],
  ] as const;
  const fixed = (clients) => Array.from({ length: clients }, () => createSizer({ batchSize: 1000 }));

  test.each(servers)(
    'four on a server of %s and %i workers get nine tenths of the best in 300 batches',
    (sharing, workers) => {
      const items = (sizers, seed) =>
        mean(share({ sharing, workers, work: noisy(peaked, seed) }, sizers, 4, (300 * peaked(1000)) / workers));
      for (const seed of SEEDS) expect(items([createSizer()], seed) / items(fixed(1), seed)).toBeGreaterThan(0.9);
    },
  );

  test.each([
    ['slices', peaked],
    ['queue', linear],
  ] as const)('four sizers on one server of %s settle, and none starves', (sharing, cost) => {
    for (const seed of SEEDS) {
      const sizers = Array.from({ length: 4 }, () => createSizer({ maxBatchSize: 5000 }));
      const server = { sharing, workers: 1, work: noisy(cost, seed) };
      const written = share(server, sizers, 1, 400_000);
      expect(mean(written) / mean(share(server, fixed(4), 1, 400_000))).toBeGreaterThan(0.95);
      expect(Math.min(...written) / mean(written)).toBeGreaterThan(0.5);
      expect(sizers.map(({ state }) => state.mode)).toEqual(Array(4).fill('surveillance'));
    }
  });

  test.each([
    ['share the server', (concurrency) => concurrency],
    ['do not meet', () => 1],
  ])('callers that come and go, and %s, leave the size near the peak', (_, slowdown) => {
    const sizer = createSizer();
    const [random, cost, searches] = [seeded(1), noisy(peaked, 1), searchesOf(sizer)];
    const sizes = Array.from({ length: 5000 }, () => {
      const [size, concurrency] = [sizer.next(), Math.ceil(6 * random())];
      sizer.record({ size, durationMs: cost(size) * slowdown(concurrency), concurrency });
      return size;
    });
    expect(efficiency(peaked, sizes)).toBeGreaterThan(0.9);
    expect(searches.length).toBeLessThanOrEqual(2);
  });

  test.each(SEEDS)('timings that arrive late and out of order still lead to the peak, seed %i', (seed) => {
    const sizer = createSizer();
    const [random, cost] = [seeded(seed), noisy(peaked, seed)];
    const waiting: number[] = [];
    const sizes = Array.from({ length: 1000 }, () => {
      waiting.push(sizer.next());
      if (waiting.length < 8) return sizer.next();
      const size = waiting.splice(Math.floor(random() * waiting.length), 1)[0]!;
      sizer.record({ size, durationMs: cost(size) });
      return size;
    });
    expect(efficiency(peaked, sizes)).toBeGreaterThan(0.93);
    expect(sizer.state.mode).toBe('surveillance');
  });
});
