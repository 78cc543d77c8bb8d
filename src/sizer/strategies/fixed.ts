import type { Strategy } from '../strategy.ts';
import { itemsPerSecond } from '../throughput.ts';

/** The reported throughput covers about the last ten batches. */
const DECAY = 0.9;

/** No tuning. It only measures. */
export function fixed(batchSize: number): Strategy {
  return {
    start({ bounds }) {
      let items = 0;
      let elapsedMs = 0;
      return {
        record({ size, durationMs }) {
          items = DECAY * items + size;
          elapsedMs = DECAY * elapsedMs + durationMs;
        },
        plan: () => ({
          mode: 'fixed',
          batchSize,
          itemsPerSecond: itemsPerSecond(items, elapsedMs),
          step: 0,
          heldBy: batchSize > bounds.max ? 'max' : undefined,
        }),
      };
    },
  };
}
