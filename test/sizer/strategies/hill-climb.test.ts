import { createSizer, hillClimb } from 'batchwise';
import { expect, test } from 'vitest';
import traces from '../../fixtures/hill-climb-traces.json' with { type: 'json' };
import { collect, drive } from '../../support/sizer.ts';

const peakAt4000 = (size) => 16 + size / 100 + (size / 1000) ** 2;

test.each(traces.cases)('follows the original: $name', ({ options, cycles, settlesAt }) => {
  const { dataBatchSize, ...settings } = options;
  const sizer = createSizer({ strategy: hillClimb(settings), dataBatchSize });
  for (const [size, durationMs] of cycles) {
    expect(sizer.state.mode).toBe('searching');
    expect(Math.abs(sizer.next() - size)).toBeLessThanOrEqual(1);
    drive(sizer, settings.testSize ?? 20, () => durationMs);
  }
  expect(sizer.state.mode).toBe('surveillance');
  expect(Math.abs(sizer.next() - settlesAt)).toBeLessThanOrEqual(1);
});

test('reports each new best, each smaller step, and the end of the search', () => {
  const sizer = createSizer({ strategy: hillClimb() });
  const [bests, steps, modes] = ['newBest', 'stepShrink', 'modeSwitch'].map((name) => collect(sizer, name));
  drive(sizer, 500, peakAt4000);
  expect(bests).toMatchObject([
    { batchSize: 2500, previousBatchSize: undefined },
    { batchSize: 3000, previousBatchSize: 2500 },
    { batchSize: 3500 },
    { batchSize: 4000, itemsPerSecond: expect.closeTo(4_000_000 / 72) },
  ]);
  expect(steps).toHaveLength(16);
  expect(steps[0]).toEqual({ from: 500, to: 450, batchSize: 3550 });
  expect(modes).toEqual([{ from: 'searching', to: 'surveillance', reason: 'settled', batchSize: 4000 }]);
});

test.each([
  { tolerance: 0.1, slowdown: 1.05, mode: 'surveillance' },
  { tolerance: 0.1, slowdown: 1.2, mode: 'searching' },
  { tolerance: 0, slowdown: 1, mode: 'surveillance' },
  { tolerance: 0, slowdown: 1.01, mode: 'searching' },
])('at tolerance $tolerance, a cycle $slowdown times as slow leaves it in $mode', ({ tolerance, slowdown, mode }) => {
  const sizer = createSizer({ strategy: hillClimb({ tolerance }) });
  while (sizer.state.mode === 'searching') drive(sizer, 1, peakAt4000);
  drive(sizer, 999, (size) => slowdown * peakAt4000(size));
  expect(sizer.state.mode).toBe('surveillance');
  drive(sizer, 1, (size) => slowdown * peakAt4000(size));
  expect(sizer.state).toMatchObject(mode === 'searching' ? { mode, step: 250, batchSize: 4250 } : { mode });
});

test('a trial that a bound makes impossible counts as worse', () => {
  const sizer = createSizer({ strategy: hillClimb(), maxBatchSize: 1000 });
  drive(sizer, 20, peakAt4000);
  expect(sizer.state).toMatchObject({ step: 450, batchSize: 550, limitedBy: 'maxBatchSize' });
  drive(sizer, 200, peakAt4000);
  expect(sizer.state).toMatchObject({ mode: 'surveillance', batchSize: 1000 });
});

test('part-full batches do not count towards the trial', () => {
  const sizer = createSizer({ strategy: hillClimb() });
  for (let i = 0; i < 100; i++) sizer.record({ size: 7, durationMs: 1 });
  expect(sizer.state).toMatchObject({ batchSize: 2500, itemsPerSecond: 0, limitedBy: 'demand' });
});
