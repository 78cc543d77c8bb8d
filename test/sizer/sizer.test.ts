import { costModel, createSizer, hillClimb } from 'batchwise';
import { describe, expect, test, vi } from 'vitest';
import { collect, drive } from '../support/sizer.ts';

const linear = (size) => 10 + size / 100;

describe('options', () => {
  test.each([
    [{ minBatchSize: Number.NaN }, 'minBatchSize must be a whole number of at least 1, but is NaN'],
    [{ maxBatchSize: '100' }, "maxBatchSize must be a whole number of at least 1, but is '100'"],
    [{ batchSize: -1 }, 'batchSize must be a whole number of at least 0, but is -1'],
    [{ dataBatchSize: 1.5 }, 'dataBatchSize must be'],
    [{ active: 'no' }, 'active must be true or false'],
    [{ strategy: hillClimb }, 'strategy must be a strategy, such as adaptive()'],
    [{ minBatchSize: 500, maxBatchSize: 100 }, 'minBatchSize (500) must not exceed maxBatchSize (100)'],
    [{ initialBatchSize: 500, maxBatchSize: 100 }, 'initialBatchSize (500) must not exceed maxBatchSize (100)'],
    [{ dataBatchSize: 7, minBatchSize: 8, maxBatchSize: 13 }, 'No multiple of dataBatchSize (7)'],
    [{ maxBatchsize: 10 }, 'Unknown option maxBatchsize'],
    [null, 'options must be an object, but is null'],
  ])('%o is refused', (options, message) => {
    expect(() => createSizer(options)).toThrow(message);
  });

  test('strategies check their own', () => {
    expect(() => hillClimb({ testSize: 0 })).toThrow('testSize');
    expect(() => hillClimb({ step_size: 300 })).toThrow('Unknown option step_size');
    expect(() => costModel({ variance: '1' })).toThrow('variance');
  });

  test('batchSize fixes the size', () => {
    const sizer = createSizer({ batchSize: 100 });
    expect(new Set(drive(sizer, 100, () => 50))).toEqual(new Set([100]));
    expect(sizer.state).toMatchObject({ mode: 'fixed', bestBatchSize: 100, itemsPerSecond: expect.closeTo(2000) });
  });

  test('an inactive sizer gives batchSize, and so 0 when that is unset', () => {
    expect(createSizer({ active: false }).next()).toBe(0);
    expect(createSizer({ active: false, batchSize: 9 }).next()).toBe(9);
  });

  test('one strategy serves many sizers', () => {
    const strategy = hillClimb();
    drive(createSizer({ strategy }), 100, linear);
    expect(createSizer({ strategy }).next()).toBe(2500);
  });

  test("a strategy of the user's own is kept within the bounds", () => {
    const plan = () => ({ mode: 'searching', batchSize: 1e9, itemsPerSecond: 0, step: 0 });
    const strategy = { start: () => ({ record() {}, plan }) };
    expect(createSizer({ strategy, maxBatchSize: 100, dataBatchSize: 7 }).next()).toBe(98);
  });
});

describe('record', () => {
  test.each([-1, Number.NaN, Infinity, '5', undefined])('refuses a duration of %o', (durationMs) => {
    expect(() => createSizer().record({ size: 1, durationMs })).toThrow('durationMs');
  });

  test.each([0, 1.5, Number.NaN])('refuses a size of %o', (size) => {
    expect(() => createSizer().record({ size, durationMs: 1 })).toThrow('size');
    expect(() => createSizer().recordTooLarge({ size })).toThrow('size');
  });

  test.each([undefined, hillClimb(), costModel()])('accepts a duration of 0: %#', (strategy) => {
    const sizer = createSizer({ strategy });
    drive(sizer, 200, () => 0);
    expect(Number.isFinite(sizer.state.itemsPerSecond)).toBe(true);
  });

  test('a run of part-full batches shows as demand, and the end of an array does not', () => {
    const sizer = createSizer({ batchSize: 100 });
    const limits = [100, 30, 100, 30, 20, 10, 100].map((size) => {
      sizer.record({ size, durationMs: 1 });
      return sizer.state.limitedBy;
    });
    expect(limits).toEqual([undefined, undefined, undefined, undefined, undefined, 'demand', undefined]);
  });
});

describe('listeners', () => {
  test('one that throws stops neither the sizer nor the others', () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const sizer = createSizer({ strategy: hillClimb() });
    const error = new Error('listener');
    sizer.on('newBest', () => {
      throw error;
    });
    const bests = collect(sizer, 'newBest');
    drive(sizer, 20, linear);
    expect([bests.length, sizer.next()]).toEqual([1, 3000]);
    expect(warn).toHaveBeenCalledExactlyOnceWith(error);
    warn.mockRestore();
  });

  test('once, off and a context work as in eventemitter3', () => {
    const sizer = createSizer({ strategy: hillClimb() });
    const [once, removed] = [vi.fn(), vi.fn()];
    sizer.once('newBest', once, 'context').addListener('newBest', removed).off('newBest', removed);
    drive(sizer, 60, linear);
    expect(once.mock.contexts).toEqual(['context']);
    expect(removed).not.toHaveBeenCalled();
  });
});
