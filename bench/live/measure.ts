import { CONTENDERS, type Contender, type ContenderName, DEFAULT_CAP, JOB_SECONDS, type Job } from './contenders.ts';
import type { Options } from './options.ts';
import { type Entry, type Finish, rowsPerSecond, Track } from './race.ts';
import { describeMachine, type Results, type Run, saveResults } from './results.ts';
import { SINKS } from './sinks/index.ts';
import type { Sink } from './sinks/sink.ts';
import { type Sweep, sweep, wholeBatches } from './sweep.ts';

const TURNS_PER_SECOND = 5;
const WARM_UP_ROWS = 10_000;
/** Jobs vary in length by this much, so that no size always ends on a full batch, or always on a nearly empty one. */
const LENGTH_JITTER = 0.05;

const contender = (name: ContenderName): Contender => CONTENDERS[name];

/** A job is the rows that the best sequential size writes in `seconds`. */
function entryFor(name: ContenderName, sink: Sink, sweeps: Record<number, Sweep>, job: Job, seconds: number): Entry {
  const { strategy, size, concurrency = 1, undeclared, [job]: effort } = contender(name);
  const { curve, best } = sweeps[concurrency]!;
  const pace = size === 'best' ? best : curve.find((point) => point.size === (size ?? DEFAULT_CAP))!;
  const share = job === 'long' && sink.slowsAsItFills ? undefined : effort.share;
  return {
    name,
    rows: share ? wholeBatches(pace, seconds * share) : Math.ceil(sweeps[1]!.best.rowsPerSecond * seconds),
    config: { ...(undeclared ? {} : sink.declaration), strategy, concurrency, batchSize: size && pace.size },
  };
}

function summarise({ rows, ms, batches }: Finish): Run {
  let smaller = 0;
  const middle = batches.toSorted((a, b) => a.size - b.size).find(({ written }) => (smaller += written) >= rows / 2);
  return { rows, ms, size: middle!.size };
}

function trace({ name, batches }: Finish): string {
  const steps = batches.map(
    ({ size, durationMs, kind }) => `${size}:${durationMs.toFixed(1)}${kind ? `:${kind}` : ''}`,
  );
  return `  ${name}, size:ms  ${steps.join(' ')}`;
}

/** Starts one sink, sweeps it and runs its races, saving `results` after each. Progress goes to stderr. */
export async function measure(sinkName: string, options: Options, results: Results): Promise<void> {
  const sink = SINKS[sinkName]!;
  const names = options.contenders.filter((name) => sink.concurrent || !contender(name).concurrency);
  const log = (text: string): void => console.error(`[${process.uptime().toFixed(0)} s] ${sinkName} ${text}`);
  if (!names.length) return;
  results.machine = describeMachine();

  const store = await sink.start();
  try {
    const track = new Track(sink, store);
    // Compiles the driver and the library, so that whoever goes first does not pay for that.
    const rows = Math.ceil(WARM_UP_ROWS * options.scale);
    await track.race([{ name: 'warm-up', rows, config: { ...sink.declaration, maxBatchSize: 500 } }], 1);

    const sweeps = (results.sweeps[sinkName] ??= {});
    for (const concurrency of new Set([1, ...names.map((name) => contender(name).concurrency ?? 1)])) {
      if (options.keepSweep && sweeps[concurrency]) continue;
      const { best } = (sweeps[concurrency] = await sweep(track, concurrency, options.scale));
      saveResults(options.resultsFile, results);
      log(`sweep at concurrency ${concurrency}: best size ${best.size}`);
    }

    for (const job of options.jobs) {
      const repeats = (name: ContenderName): number => options.repeats ?? contender(name)[job].repeats;
      for (let repeat = 1; names.some((name) => repeat <= repeats(name)); repeat++) {
        const seconds = JOB_SECONDS[job] * options.scale * (1 + LENGTH_JITTER * (2 * Math.random() - 1));
        const finishes = await track.race(
          names.filter((name) => repeat <= repeats(name)).map((name) => entryFor(name, sink, sweeps, job, seconds)),
          options.whole ? 1 : JOB_SECONDS[job] * TURNS_PER_SECOND,
        );
        const runs = Object.fromEntries(finishes.map((finish) => [finish.name, summarise(finish)]));
        results.races.push({ startedAt: performance.timeOrigin, sink: sinkName, job, runs });
        saveResults(options.resultsFile, results);

        log(`${job} ${repeat}, rows/s: ${finishes.map((f) => `${f.name} ${rowsPerSecond(f).toFixed(0)}`).join(', ')}`);
        for (const finish of finishes) {
          if (options.trace && finish.name.startsWith('adaptive')) console.error(trace(finish));
        }
      }
    }
  } finally {
    await store.stop();
  }
}
