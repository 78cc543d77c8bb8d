export type { Retest } from './sizer/ceiling.ts';
export type { CeilingChange, ModeSwitch, NewBest, SizerEvents, StepShrink } from './sizer/events.ts';
export type { Cut } from './sizer/fullness.ts';
export type { SizerOptions } from './sizer/options.ts';
export { createSizer, type Limit, type Refusal, type Sizer, type SizerState, type Timing } from './sizer/sizer.ts';
export { BatchConfig, type BatchConfigBuilder } from './sizer/strategies/cost-model/batch-config.ts';
export { type CostModelOptions, costModel } from './sizer/strategies/cost-model/index.ts';
export { type HillClimbOptions, hillClimb } from './sizer/strategies/hill-climb.ts';
export type { Bounds, Mode, Plan, Reason, Sample, Setting, Strategy, Tuner } from './sizer/strategy.ts';
