import { type Panel, type Point, plot } from '../plot.ts';
import { JOB_SECONDS, type Job } from './contenders.ts';
import { rowsPerSecond } from './race.ts';
import { type Results, runsOf } from './results.ts';
import { SINKS } from './sinks/index.ts';

/** Each sink's sweep, with a dot where each run of `adaptive` landed. */
export function figure(results: Results): string {
  const panels = Object.entries(SINKS).flatMap(([sink, { title }]): Panel[] => {
    const curve = results.sweeps[sink]?.[1]?.curve;
    if (!curve) return [];
    const runs = (Object.keys(JOB_SECONDS) as Job[]).map((job) => ({
      label: `adaptive, ${job} job`,
      style: 'dots' as const,
      points: runsOf(results, sink, job, 'adaptive').map((run): Point => [run.size, rowsPerSecond(run)]),
    }));
    const sweep = { label: 'fixed sizes', points: curve.map((point): Point => [point.size, point.rowsPerSecond]) };
    return [{ title, x: { label: 'batch size', log: true }, y: { label: 'rows a second' }, series: [sweep, ...runs] }];
  });
  return plot({ title: 'Throughput against batch size, on live servers', columns: 3, panels });
}
