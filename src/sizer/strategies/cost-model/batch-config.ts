import { resolveSizerOptions } from '../../options.ts';
import type { Strategy } from '../../strategy.ts';
import { type CostModelOptions, costModel } from './index.ts';

/** Sizer options, for `createSizer` or to spread into the config of `instrument`. */
export interface BatchConfig {
  readonly strategy: Strategy;
  readonly minBatchSize: number;
  readonly maxBatchSize: number;
}

/** Configures `costModel` with the names and defaults of Apache Beam. */
export class BatchConfigBuilder {
  #bounds = { minBatchSize: 1, maxBatchSize: 10_000 };
  #targets: CostModelOptions = {};

  withMinBatchSize(minBatchSize: number): this {
    this.#bounds.minBatchSize = minBatchSize;
    return this;
  }

  withMaxBatchSize(maxBatchSize: number): this {
    this.#bounds.maxBatchSize = maxBatchSize;
    return this;
  }

  withTargetBatchOverhead(targetBatchOverhead: number | null): this {
    return this.#with({ targetBatchOverhead });
  }

  withTargetBatchDurationSecs(targetBatchDurationSecs: number | null): this {
    return this.#with({ targetBatchDurationSecs });
  }

  withTargetBatchDurationSecsWithFixedCost(targetBatchDurationSecsWithFixedCost: number | null): this {
    return this.#with({ targetBatchDurationSecsWithFixedCost });
  }

  withVariance(variance: number): this {
    return this.#with({ variance });
  }

  /** Throws if a setting is out of range. */
  build(): BatchConfig {
    const config = { ...this.#bounds, strategy: costModel(this.#targets) };
    resolveSizerOptions(config);
    return config;
  }

  #with(targets: CostModelOptions): this {
    this.#targets = { ...this.#targets, ...targets };
    return this;
  }
}

export const BatchConfig = { builder: (): BatchConfigBuilder => new BatchConfigBuilder() };
