import { costModel, hillClimb, type SizerOptions } from 'batchwise';

export const CONCURRENCY = 4;

export const JOB_SECONDS = { short: 2, long: 20 } as const;
export type Job = keyof typeof JOB_SECONDS;

export interface Effort {
  readonly repeats: number;
  /** Set where it writes only what takes this share of the job's time. Otherwise it writes every row. */
  readonly share?: number;
}

/** All have the default bounds and the sink's declaration, except the one that shows what having none costs. */
export interface Contender extends Readonly<Record<Job, Effort>> {
  readonly strategy?: SizerOptions['strategy'];
  readonly size?: number | 'best';
  readonly concurrency?: number;
  readonly undeclared?: true;
}

/** What a writer with no declaration may send at most. */
export const DEFAULT_CAP = 1000;

// Time goes where it changes the answer. A rule that learns needs the whole job. A fixed size is as fast in a part of
// the job as in all of it, and 100 rows at a time would take a quarter of an hour over the whole of a long one.
const glance = { short: { repeats: 3, share: 0.2 }, long: { repeats: 3, share: 0.04 } };
const rule = { short: { repeats: 3 }, long: { repeats: 1 } };

export const CONTENDERS = {
  adaptive: { short: { repeats: 5 }, long: { repeats: 3 } },
  best: { size: 'best', short: { repeats: 5 }, long: { repeats: 3, share: 0.25 } },
  fixed100: { size: 100, ...glance },
  fixed1000: { size: 1000, ...glance },
  hillClimb: { strategy: hillClimb(), ...rule },
  costModel: { strategy: costModel(), ...rule },
  undeclared: { undeclared: true, short: { repeats: 3, share: 0.5 }, long: { repeats: 1, share: 0.2 } },
  adaptive4: { concurrency: CONCURRENCY, short: { repeats: 5 }, long: { repeats: 3 } },
  best4: { concurrency: CONCURRENCY, size: 'best', short: { repeats: 5 }, long: { repeats: 3, share: 0.25 } },
} satisfies Record<string, Contender>;

export type ContenderName = keyof typeof CONTENDERS;
