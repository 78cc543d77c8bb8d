import { CONTENDERS, type ContenderName, JOB_SECONDS, type Job } from './contenders.ts';
import { rowsPerSecond } from './race.ts';
import { median, type Results, ratios, runsOf } from './results.ts';
import { SINKS } from './sinks/index.ts';

type Comparison = readonly [heading: string, name: ContenderName, rivals: readonly ContenderName[]];

const SEQUENTIAL: readonly Comparison[] = [
  ['Best fixed', 'adaptive', ['best']],
  ['Fixed 100', 'adaptive', ['fixed100']],
  ['Fixed 1,000', 'adaptive', ['fixed1000']],
  ['`hillClimb`', 'adaptive', ['hillClimb']],
  ['`costModel`', 'adaptive', ['costModel']],
  ['No declaration', 'adaptive', ['undeclared']],
];

const CONCURRENT: readonly Comparison[] = [
  ['Best fixed at concurrency 4', 'adaptive4', ['best4']],
  ['The better rule, sequential', 'adaptive4', ['hillClimb', 'costModel']],
  ['`adaptive`, sequential', 'adaptive4', ['adaptive']],
];

const whole = (value: number): string => Math.round(value).toLocaleString('en-US');

function withSpread(values: readonly number[]): string {
  if (!values.length) return '';
  const spread = `${Math.min(...values).toFixed(2)}–${Math.max(...values).toFixed(2)}`;
  return `${median(values).toFixed(2)} (${values.length > 1 ? `${spread}, ` : ''}n=${values.length})`;
}

/** Leaves out rows with no figure, and is empty if that is all of them. */
function table(title: string, headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const filled = rows.filter((row) => row.slice(1).some(Boolean));
  if (!filled.length) return '';
  const lines = [['Sink', ...headings], ['---', ...headings.map(() => '---:')], ...filled];
  return `### ${title}\n\n${lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}\n\n`;
}

function jobTables(results: Results, job: Job): string {
  const bySink = (cells: (sink: string) => string[]): string[][] =>
    Object.entries(SINKS).map(([sink, { title }]) => [title, ...cells(sink)]);
  const compare = (subject: string, comparisons: readonly Comparison[]): string =>
    table(
      `The ${job} job: speed of ${subject} over each rival's`,
      comparisons.map(([heading]) => heading),
      bySink((sink) => comparisons.map(([, name, rivals]) => withSpread(ratios(results, sink, job, name, rivals)))),
    );
  const describe = (sink: string, name: ContenderName): string => {
    const runs = runsOf(results, sink, job, name);
    if (!runs.length) return '';
    const seconds = (median(runs.map(({ ms }) => ms)) / 1000).toFixed(1);
    return `${whole(median(runs.map(rowsPerSecond)))} at ${whole(median(runs.map(({ size }) => size)))}, ${seconds} s`;
  };
  const names = Object.keys(CONTENDERS) as ContenderName[];
  return (
    compare('`adaptive`', SEQUENTIAL) +
    compare('`adaptive` at concurrency 4', CONCURRENT) +
    table(
      `The ${job} job: rows a second, the median row's batch size, and time taken`,
      names,
      bySink((sink) => names.map((name) => describe(sink, name))),
    )
  );
}

function sweepTable({ sweeps }: Results): string {
  const all = Object.entries(SINKS).flatMap(([sink, { title }]) =>
    Object.entries(sweeps[sink] ?? {}).map(([concurrency, sweep]) => ({
      title: concurrency === '1' ? title : `${title}, concurrency ${concurrency}`,
      ...sweep,
    })),
  );
  const sizes = [...new Set(all.flatMap(({ curve }) => curve.map(({ size }) => size)))].sort((a, b) => a - b);
  return table(
    'The sweep: thousands of rows a second at each fixed size',
    [...sizes.map(whole), 'Best size'],
    all.map(({ title, curve, best }) => {
      const rates = new Map(curve.map((point) => [point.size, (point.rowsPerSecond / 1000).toFixed(1)]));
      return [title, ...sizes.map((size) => rates.get(size) ?? ''), whole(best.size)];
    }),
  );
}

/** Markdown tables of everything in `results`. */
export function report(results: Results): string {
  const jobs = (Object.keys(JOB_SECONDS) as Job[]).map((job) => jobTables(results, job));
  const legend = 'A ratio is the median of n races, each compared within itself, with the lowest and the highest.';
  return `${jobs.join('')}${sweepTable(results)}${legend}\nMachine: ${results.machine}.`;
}
