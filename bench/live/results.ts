import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import type { ContenderName, Job } from './contenders.ts';
import { rowsPerSecond } from './race.ts';
import type { Sweep } from './sweep.ts';

export interface Run {
  readonly rows: number;
  readonly ms: number;
  /** The size of the batch that the median row travelled in. */
  readonly size: number;
}

export interface Race {
  /** When the process that ran it started. */
  readonly startedAt: number;
  readonly sink: string;
  readonly job: Job;
  readonly runs: Partial<Record<ContenderName, Run>>;
}

export interface Results {
  machine: string;
  /** By sink, and then by concurrency. */
  readonly sweeps: Record<string, Record<number, Sweep>>;
  readonly races: Race[];
}

export const describeMachine = (): string =>
  `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ` +
  `${process.platform}, Node ${process.versions.node}`;

export const loadResults = (file: string): Results =>
  existsSync(file)
    ? (JSON.parse(readFileSync(file, 'utf8')) as Results)
    : { machine: describeMachine(), sweeps: {}, races: [] };

export const saveResults = (file: string, results: Results): void => writeFileSync(file, JSON.stringify(results));

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

/** The races that all of `names` ran in, from the latest process that had any. Figures never mix processes. */
function racesOf({ races }: Results, sink: string, job: Job, names: readonly ContenderName[]): Race[] {
  const shared = races.filter((race) => race.sink === sink && race.job === job && names.every((n) => race.runs[n]));
  return shared.filter(({ startedAt }) => startedAt === shared.at(-1)?.startedAt);
}

export const runsOf = (results: Results, sink: string, job: Job, name: ContenderName): Run[] =>
  racesOf(results, sink, job, [name]).map(({ runs }) => runs[name]!);

/** The speed of `name` over that of its rival in each race. Of several rivals, the one that does best in the median. */
export function ratios(
  results: Results,
  sink: string,
  job: Job,
  name: ContenderName,
  rivals: readonly ContenderName[],
): number[] {
  const races = racesOf(results, sink, job, [name, ...rivals]);
  return rivals
    .map((rival) => races.map(({ runs }) => rowsPerSecond(runs[name]!) / rowsPerSecond(runs[rival]!)))
    .sort((a, b) => median(a) - median(b))[0]!;
}
