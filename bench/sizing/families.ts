import { type Noise, type Random, randomFrom } from './noise.ts';

export interface Sink {
  readonly family: string;
  /** The duration of a batch without noise, in ms. `progress` runs from 0 to 1 over the job. */
  readonly cost: (size: number, progress: number) => number;
  readonly noise: Noise;
  /** True if the cost depends on progress. Such sinks take part in the long job only. */
  readonly changes?: boolean;
  /** The largest size that it accepts. */
  readonly limit?: number;
  /** True if timings come from a clock that counts whole milliseconds. */
  readonly coarseClock?: boolean;
}

/** Noise as real servers show it. */
export const usualNoise = (scatter: number): Noise => ({ scatter, waves: 0.2, stalls: 0.005 });

/** What every family is built from. The items cost as much as the fixed part at a size of `half`. */
interface Parts
  extends Record<'fixed' | 'half' | 'peak', number>,
    Record<'items' | 'crowding' | 'linear' | 'peaked', (size: number) => number> {
  readonly between: (low: number, high: number) => number;
  readonly noise: Noise;
}

function drawParts(random: Random): Parts {
  const between = (low: number, high: number): number => low * (high / low) ** random();
  const fixed = between(0.3, 60);
  const half = between(3, 1500);
  const peak = half * between(1.5, 12);
  const items = (size: number): number => (fixed * size) / half;
  const crowding = (size: number): number => fixed * (size / peak) ** 2;
  const linear = (size: number): number => fixed + items(size);
  const peaked = (size: number): number => linear(size) + crowding(size);
  return { between, fixed, half, peak, items, crowding, linear, peaked, noise: usualNoise(between(0.05, 0.25)) };
}

type Recipe = (parts: Parts) => Partial<Sink> & Pick<Sink, 'cost'>;

const midway = (progress: number): boolean => progress > 1 / 3 && progress < 2 / 3;

/** The families that the constants of `adaptive` were chiefly tuned on. */
export const COMMON: Record<string, Recipe> = {
  linear: ({ linear }) => ({ cost: linear }),
  peaked: ({ peaked }) => ({ cost: peaked }),
  cliff: ({ between, fixed, items, peak }) => {
    const slowdown = between(2, 5);
    return { cost: (size) => fixed + items(size) * (size > peak ? slowdown : 1) };
  },
  'hard limit': ({ linear, peak }) => ({ cost: linear, limit: Math.ceil(peak) }),
  slow: ({ between, half }) => {
    const fixed = between(200, 1500);
    return { cost: (size) => fixed * (1 + size / half) };
  },
  'very noisy': ({ peaked }) => ({ cost: peaked, noise: { ...usualNoise(0.45), stalls: 0.03 } }),
  'cold start': ({ peaked, noise }) => ({ cost: peaked, noise: { ...noise, coldBatches: 5 } }),
  'latency comes and goes': ({ between, fixed, peaked }) => {
    const extra = fixed * between(8, 30);
    return { changes: true, cost: (size, progress) => peaked(size) + (midway(progress) ? extra : 0) };
  },
  'contention comes and goes': ({ between, crowding, peaked }) => {
    const times = between(15, 60);
    return { changes: true, cost: (size, progress) => peaked(size) + (midway(progress) ? times * crowding(size) : 0) };
  },
  'general slowdowns': ({ peaked }) => ({
    changes: true,
    cost: (size, progress) => peaked(size) * (Math.floor(progress * 6) % 2 ? 2.5 : 1),
  }),
};

/** Sinks that break the assumptions of `adaptive`, each in its own way. */
export const AWKWARD: Record<string, Recipe> = {
  paging: ({ between, fixed, half, items }) => {
    const page = Math.ceil(half * between(0.5, 4));
    return { cost: (size) => fixed + items(size + page * Math.ceil(size / page)) / 2 };
  },
  'n log n': ({ fixed, half, items }) => ({
    cost: (size) => fixed + (items(size) * Math.log1p(size)) / Math.log(half),
  }),
  'power law': ({ between, fixed, half }) => {
    const power = between(0.75, 1.6);
    return { cost: (size) => fixed * (1 + (size / half) ** power) };
  },
  'best size 1 to 5': ({ between, fixed }) => {
    const peak = between(1, 5);
    return { cost: (size) => fixed * (1 + size / peak + (size / peak) ** 2) };
  },
  'best size 50,000+': ({ between, fixed }) => {
    const half = between(4000, 40_000);
    return { cost: (size) => fixed * (1 + size / half) };
  },
  'valley, then a peak': ({ between, fixed, items, peak, peaked }) => {
    const bulkFrom = peak * between(2, 4);
    return { cost: (size) => (size < bulkFrom ? peaked(size) : 3 * fixed + 0.6 * items(size)) };
  },
  'a toll above a size': ({ between, fixed, linear, peak }) => {
    const toll = fixed * between(3, 20);
    return { cost: (size) => linear(size) + (size > peak ? toll : 0) };
  },
  'no noise': ({ peaked }) => ({ cost: peaked, noise: { scatter: 0 } }),
  'noise in waves': ({ peaked }) => ({ cost: peaked, noise: { scatter: 0.3, waves: 0.98 } }),
  'frequent pauses': ({ peaked, noise }) => ({ cost: peaked, noise: { ...noise, stalls: 0.09 } }),
  '1 ms clock': ({ fixed, peaked }) => ({ coarseClock: true, cost: (size) => (0.2 * peaked(size)) / fixed }),
  'fixed cost falls': ({ between, fixed, peaked }) => {
    const extra = fixed * between(5, 30);
    return { changes: true, cost: (size, progress) => peaked(size) + (progress < 0.5 ? extra : 0) };
  },
  'growing table': ({ fixed, peaked }) => ({
    changes: true,
    cost: (size, progress) => fixed + (peaked(size) - fixed) * (1 + 3 * progress),
  }),
  'cliff moves': ({ between, fixed, items, peak }) => {
    const [slowdown, later] = [between(2, 4), peak * between(0.25, 4)];
    const edge = (progress: number): number => (progress < 0.5 ? peak : later);
    return { changes: true, cost: (size, progress) => fixed + items(size) * (size > edge(progress) ? slowdown : 1) };
  },
};

export function drawSinks(recipes: Record<string, Recipe>, perFamily: number, seed: number): Sink[] {
  const random = randomFrom(seed);
  return Object.entries(recipes).flatMap(([family, recipe]) =>
    Array.from({ length: perFamily }, () => {
      const parts = drawParts(random);
      return { family, noise: parts.noise, ...recipe(parts) };
    }),
  );
}
