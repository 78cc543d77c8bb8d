import { checkOptions, positive, type Rules } from '../../../rules.ts';
import type { Strategy } from '../../strategy.ts';
import { AdaptiveTuner } from './tuner.ts';

export interface AdaptiveOptions {
  /**
   * How long a batch may take. Lower keeps locks and retries short, and can cost throughput. Where even the smallest
   * batch takes longer, batches take twice as long as the smallest.
   * @default 5000
   */
  readonly targetDurationMs?: number | undefined;
}

const rules: Rules<AdaptiveOptions> = { targetDurationMs: positive };

/** Finds the smallest size that gives nearly all of the throughput to be had, and keeps it as the sink changes. */
export function adaptive(options: AdaptiveOptions = {}): Strategy {
  checkOptions(options, rules);
  const { targetDurationMs = 5000 } = options;
  return { name: 'adaptive', start: (setting) => new AdaptiveTuner(setting, targetDurationMs) };
}
