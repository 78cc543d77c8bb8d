import { checkOptions, nonNegative, numberRule, orExactly, positive, type Rules } from '../../../rules.ts';
import type { Strategy } from '../../strategy.ts';
import { CostModel } from './tuner.ts';

export interface CostModelOptions {
  /**
   * The share of a batch's time that its fixed cost may take. Lower gives larger batches. `null` turns it off.
   * @default 0.05
   */
  readonly targetBatchOverhead?: number | null | undefined;
  /**
   * How long a batch may take, not counting its fixed cost. `null` turns it off.
   * @default 10
   */
  readonly targetBatchDurationSecs?: number | null | undefined;
  /**
   * How long a batch may take in all.
   * @default null
   */
  readonly targetBatchDurationSecsWithFixedCost?: number | null | undefined;
  /**
   * How far sizes stray from the aim, as a share of it. Some spread keeps the fitted line true.
   * @default 0.25
   */
  readonly variance?: number | undefined;
}

const rules: Rules<CostModelOptions> = {
  targetBatchOverhead: orExactly(
    null,
    numberRule('a number above 0 and at most 1', (value) => value > 0 && value <= 1),
  ),
  targetBatchDurationSecs: orExactly(null, positive),
  targetBatchDurationSecsWithFixedCost: orExactly(null, positive),
  variance: nonNegative,
};

/** The rule of Apache Beam's BatchElements: fit a line to the timings, and solve it for the targets. */
export function costModel(options: CostModelOptions = {}): Strategy {
  checkOptions(options, rules);
  const {
    targetBatchOverhead: overhead = 0.05,
    targetBatchDurationSecs: durationSecs = 10,
    targetBatchDurationSecsWithFixedCost: totalDurationSecs = null,
    variance = 0.25,
  } = options;
  if (overhead === null && durationSecs === null && totalDurationSecs === null) {
    throw new TypeError(
      'One of targetBatchOverhead, targetBatchDurationSecs and targetBatchDurationSecsWithFixedCost must be set',
    );
  }
  const targets = { overhead, durationSecs, totalDurationSecs, variance };
  return { start: (setting) => new CostModel(setting, targets) };
}
