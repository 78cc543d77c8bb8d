import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { CONTENDERS, type ContenderName, JOB_SECONDS, type Job } from './contenders.ts';
import { SINKS } from './sinks/index.ts';

const USAGE = `npm run bench:live -- [options]

  --sinks a,b        ${Object.keys(SINKS).join(', ')}
  --jobs a,b         ${Object.keys(JOB_SECONDS).join(', ')}
  --contenders a,b   ${Object.keys(CONTENDERS).join(', ')}
  --repeats n        races for every contender, in place of each one's own number
  --keep-sweep       take the best sizes from the results file where it has them
  --whole            no turns: every job is one array call
  --trace            print the size and time of each batch that adaptive sends
  --results file     where results are kept; a figure comes from the latest run that has it
  --plot file        also draw the results, as SVG
  --report           only print the results file
  --smoke            tiny jobs that check the harness and measure nothing`;

export interface Options {
  readonly sinks: readonly string[];
  readonly jobs: readonly Job[];
  readonly contenders: readonly ContenderName[];
  readonly repeats: number | undefined;
  /** Multiplies every duration. */
  readonly scale: number;
  readonly keepSweep: boolean;
  readonly whole: boolean;
  readonly trace: boolean;
  readonly resultsFile: string;
  readonly plotFile: string | undefined;
}

function choose<Name extends string>(flag: string, list: string | undefined, from: Record<Name, unknown>): Name[] {
  const known = Object.keys(from);
  const chosen = list?.split(',') ?? known;
  const unknown = chosen.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`--${flag} must be among ${known.join(', ')}, not "${unknown}"`);
  return [...new Set(chosen)] as Name[];
}

export function readOptions(): Options {
  const [text, flag] = [{ type: 'string' }, { type: 'boolean' }] as const;
  const { values } = parseArgs({
    options: {
      sinks: text,
      jobs: text,
      contenders: text,
      repeats: text,
      results: text,
      plot: text,
      'keep-sweep': flag,
      whole: flag,
      trace: flag,
      report: flag,
      smoke: flag,
      help: flag,
    },
  });
  if (values.help) {
    console.log(USAGE);
    process.exit();
  }
  const { smoke, repeats = smoke ? '1' : undefined } = values;
  if (repeats !== undefined && !/^[1-9]\d*$/.test(repeats)) {
    throw new Error(`--repeats must be a positive integer, not "${repeats}"`);
  }
  const scratch = join(tmpdir(), smoke ? 'batchwise-live-smoke' : 'batchwise-live');
  return {
    sinks: values.report ? [] : choose('sinks', values.sinks, SINKS),
    jobs: choose('jobs', values.jobs ?? (smoke ? 'short' : undefined), JOB_SECONDS),
    contenders: choose('contenders', values.contenders, CONTENDERS),
    repeats: repeats === undefined ? undefined : Number(repeats),
    scale: smoke ? 0.02 : 1,
    keepSweep: values['keep-sweep'] ?? false,
    whole: values.whole ?? false,
    trace: values.trace ?? false,
    resultsFile: values.results ?? `${scratch}.json`,
    plotFile: values.plot,
  };
}
