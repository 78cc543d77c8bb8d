import type { Sizer } from 'batchwise';
import type { Sink } from './families.ts';
import { noiseFrom } from './noise.ts';

const MAX_SIZE = 100_000;
const TARGET_MS = 5000;
/** A sink that changes does so in this many steps. */
const PHASES = 60;

interface Optimum {
  readonly itemsPerMs: number;
  /** A well-sized batch: the smallest within 5% of that throughput. */
  readonly size: number;
  readonly durationMs: number;
}

export interface Batch {
  readonly atMs: number;
  readonly size: number;
}

export interface Run {
  /** The share of the throughput that the best size for each moment would give. */
  readonly efficiency: number;
  /** How long the batch that an item travels in takes, as a multiple of a well-sized batch. */
  readonly latency: number;
  readonly batches: readonly Batch[];
  /** The size of a well-sized batch, at the start and the end of each phase. */
  readonly ideal: readonly Batch[];
}

/** Throughput, discounted for a batch that overruns the default target duration. */
const worth = (size: number, ms: number): number => (size / ms) * Math.min(1, TARGET_MS / ms);

function findOptimum({ cost, limit = Infinity }: Sink, progress: number): Optimum {
  const top = Math.min(limit, MAX_SIZE);
  const sizes = [];
  for (let size = 1; size < top; size = Math.ceil(size * 1.02)) sizes.push(size);
  sizes.push(top);
  const rates = sizes.map((size) => worth(size, cost(size, progress)));
  const itemsPerMs = Math.max(...rates);
  const size = sizes[rates.findIndex((rate) => rate >= 0.95 * itemsPerMs)]!;
  return { itemsPerMs, size, durationMs: cost(size, progress) };
}

/** Gives a function that runs a sizer against the sink, on a virtual clock, for the time of `length` good batches. */
export function simulator(sink: Sink, length: number): (sizer: Sizer, seed: number) => Run {
  const phases = sink.changes ? PHASES : 1;
  const optima = Array.from({ length: phases }, (_, phase) => findOptimum(sink, (phase + 0.5) / phases));
  const endMs = length * optima[0]!.durationMs;
  const ideal = optima.flatMap(({ size }, phase) =>
    [0, 1].map((end) => ({ atMs: (endMs * (phase + end)) / phases, size })),
  );

  return (sizer, seed) => {
    const noise = noiseFrom(seed, sink.noise);
    const batches: Batch[] = [];
    const total = { earnedMs: 0, items: 0, latency: 0 };
    for (let now = 0; now < endMs; ) {
      const size = sizer.next();
      const phase = Math.floor((now / endMs) * phases);
      const best = optima[phase]!;
      const cost = sink.cost(size, (phase + 0.5) / phases);
      const ms = cost * noise();
      batches.push({ atMs: now, size });
      if (size > (sink.limit ?? Infinity)) {
        now += ms / 2;
        sizer.recordTooLarge({ size });
        continue;
      }
      // Credit is by time, so that a lucky or unlucky draw of noise does not move the score.
      total.earnedMs += Math.min(ms, endMs - now) * Math.min(1, worth(size, cost) / best.itemsPerMs);
      total.items += size;
      total.latency += (size * cost) / best.durationMs;
      sizer.record({ size, durationMs: sink.coarseClock ? Math.floor(now + ms) - Math.floor(now) : ms });
      now += ms;
    }
    return {
      efficiency: total.earnedMs / endMs,
      latency: total.latency / Math.max(1, total.items),
      batches,
      ideal,
    };
  };
}
