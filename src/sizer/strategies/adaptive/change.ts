/** The change that the detector is tuned to, in standard deviations. Errors under half of it count against a change. */
const CHANGE_DEVIATIONS = 4.18;
/** Steady timings are treated as if they scattered this much, so that a change of a few per cent starts no search. */
const LEAST_SCATTER_SEEN = 0.05;
/** The log odds at which a change is certain: chance gets there about once in 100,000 batches. */
const CERTAIN = 11.5;
/** The log odds at which a change is worth checking. */
const SUSPECT = 3;
/** The share of timings taken to be lone outliers, at the least. Stalls are common, and lucky batches are not. */
const STALL_SHARE = 0.01;
const FLUKE_SHARE = 0.002;
/** How many timings the usual errors are averaged over. */
const ERROR_MEMORY = 150;

export type Change = 'slower' | 'faster';

/** A cumulative sum of the evidence for a change in one direction. */
class Evidence {
  logOdds = 0;
  readonly #leastOutlierShare: number;
  #outlierShare = 0;

  constructor(leastOutlierShare: number) {
    this.#leastOutlierShare = leastOutlierShare;
  }

  add(deviations: number): void {
    const evidence = CHANGE_DEVIATIONS * (deviations - CHANGE_DEVIATIONS / 2);
    // However far out one timing lies, it is no rarer than an outlier.
    const most = evidence > 0 ? -Math.log(this.#leastOutlierShare + this.#outlierShare) : 0;
    if (this.logOdds < SUSPECT) this.#outlierShare += (Number(evidence > SUSPECT) - this.#outlierShare) / ERROR_MEMORY;
    this.logOdds = Math.max(0, this.logOdds + Math.min(evidence, most));
  }
}

/** Tells a lasting change of speed from noise and stalls. */
export class ChangeDetector {
  readonly #slower = new Evidence(STALL_SHARE);
  readonly #faster = new Evidence(FLUKE_SHARE);
  #variance = 0;

  /** What recent timings hint at, before it is certain. */
  get suspected(): Change | undefined {
    return this.#beyond(SUSPECT);
  }

  observe(error: number, expectedVariance: number): Change | undefined {
    const variance = Math.max(LEAST_SCATTER_SEEN ** 2, expectedVariance, this.#variance);
    this.#variance += (Math.min(error ** 2, 9 * variance) - this.#variance) / ERROR_MEMORY;
    const deviations = error / Math.sqrt(variance);
    this.#slower.add(deviations);
    this.#faster.add(-deviations);
    const change = this.#beyond(CERTAIN);
    if (change) this.#slower.logOdds = this.#faster.logOdds = 0;
    return change;
  }

  #beyond(logOdds: number): Change | undefined {
    if (this.#slower.logOdds >= logOdds) return 'slower';
    return this.#faster.logOdds >= logOdds ? 'faster' : undefined;
  }
}
