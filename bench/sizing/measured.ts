import { readdirSync, readFileSync } from 'node:fs';
import { quantile } from '../statistics.ts';
import { type Sink, usualNoise } from './families.ts';

/** A file in curves/: timings of a real server at a range of sizes. Its `description` gives the set-up. */
interface Curve {
  readonly name: string;
  readonly limit: number | null;
  readonly sizes: readonly number[];
  readonly samplesMs: readonly (readonly number[])[];
}

const FOLDER = new URL('curves/', import.meta.url);
/** Turns a median absolute deviation into a standard deviation. */
const MAD_TO_SIGMA = 1.48;

const median = (values: readonly number[]): number => quantile(values, 0.5);

/** Interpolates the log of time per item. Past the last size, an item gets no cheaper. */
function costOf({ sizes, samplesMs }: Curve): (size: number) => number {
  const raw = samplesMs.map((samples, i) => Math.log(median(samples) / sizes[i]!));
  // Smoothing keeps the best size from being an accident of sampling.
  const smooth = raw.map((own, i) => (i > 0 && i < raw.length - 1 ? (raw[i - 1]! + 2 * own + raw[i + 1]!) / 4 : own));
  return (size) => {
    const i = Math.min(
      sizes.length - 2,
      sizes.findLastIndex((measured) => measured <= size),
    );
    const along = Math.log(size / sizes[i]!) / Math.log(sizes[i + 1]! / sizes[i]!);
    const rise = smooth[i + 1]! - smooth[i]!;
    return size * Math.exp(smooth[i]! + rise * (rise < 0 ? Math.min(1, along) : along));
  };
}

/** Each measured curve, with a network round trip added. */
export function measuredSinks(roundTripMs: number): Sink[] {
  return readdirSync(FOLDER).map((file) => {
    const curve: Curve = JSON.parse(readFileSync(new URL(file, FOLDER), 'utf8'));
    const cost = costOf(curve);
    const errors = curve.samplesMs.flatMap((samples) => samples.map((ms) => Math.abs(Math.log(ms / median(samples)))));
    return {
      family: roundTripMs ? `${curve.name} + ${roundTripMs} ms` : curve.name,
      cost: (size) => roundTripMs + cost(size),
      noise: usualNoise(MAD_TO_SIGMA * median(errors)),
      limit: curve.limit ?? Infinity,
    };
  });
}
