import { noiseFrom } from '../../bench/sizing/noise.ts';
import { mean } from '../../bench/statistics.ts';

export const SEEDS = [1, 2, 3, 4, 5];

export const linear = (size) => 10 + 0.05 * size;
/** Throughput peaks at 1,000. */
export const peaked = (size) => linear(size) + 1e-5 * size ** 2;

export function noisy(cost, seed, scatter = 0.2) {
  const noise = noiseFrom(seed, { scatter });
  return (size) => cost(size) * noise();
}

/** The throughput of batches of these sizes, as a share of the best that a size up to 100,000 gives. */
export function efficiency(cost, sizes) {
  let best = 0;
  for (let size = 100_000; size >= 1; size = Math.floor(size * 0.99)) best = Math.max(best, size / cost(size));
  return mean(sizes) / mean(sizes.map(cost)) / best;
}

/** The searches that start from now on, as they come. */
export function searchesOf(sizer) {
  const searches: unknown[] = [];
  sizer.on('modeSwitch', (event) => event.to === 'searching' && searches.push(event));
  return searches;
}
