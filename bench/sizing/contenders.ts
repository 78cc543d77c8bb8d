import { adaptive, costModel, createSizer, hillClimb, type Sizer } from 'batchwise';
import { randomFrom } from './noise.ts';

/** Each at its defaults, and all between the default bounds of 1 and 100,000. */
export const CONTENDERS: Readonly<Record<string, (seed: number) => Sizer>> = {
  adaptive: () => createSizer({ strategy: adaptive() }),
  hillClimb: () => createSizer({ strategy: hillClimb() }),
  costModel: (seed) => createSizer({ strategy: costModel(), random: randomFrom(seed) }),
  'fixed 1,000': () => createSizer({ batchSize: 1000 }),
};
