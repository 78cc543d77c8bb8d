import asciichart from 'asciichart';
import type { BatchEvent, Progress, Sizer } from 'batchwise';

const PLOT_WIDTH = 64;
const PROGRESS_EVERY_MS = 1000;

export const format = (count: number): string => Math.round(count).toLocaleString('en-US');

export function printEvents(sizer: Sizer): void {
  sizer
    .on('newBest', (best) =>
      console.log(`  new best     ${format(best.batchSize)} at ${format(best.itemsPerSecond)} rows/s`),
    )
    .on('stepShrink', ({ from, to }) => console.log(`  step shrink  ${format(from)} → ${format(to)}`))
    .on('modeSwitch', ({ from, to, reason }) => console.log(`  mode switch  ${from} → ${to} (${reason})`))
    .on('ceilingChange', ({ to }) => console.log(`  ceiling      ${to ? format(to) : 'lifted'}`));
}

/** Gives an `onProgress` that prints a line a second. */
export function progressPrinter(sizer: Sizer): (progress: Progress) => void {
  let nextAtMs = PROGRESS_EVERY_MS;
  return ({ written, durationMs }) => {
    if (durationMs < nextAtMs) return;
    nextAtMs = durationMs + PROGRESS_EVERY_MS;
    const { batchSize, mode } = sizer.state;
    console.log(
      `${(durationMs / 1000).toFixed(0).padStart(3)} s ${format(written).padStart(10)} rows, size ${format(batchSize)}, ${mode}`,
    );
  };
}

/** Early batches get a column each and later ones share, since the search is at the start. */
export function printPlots(batches: readonly BatchEvent[]): void {
  const edge = (column: number): number => Math.round(batches.length ** (column / PLOT_WIDTH) + column) - 1;
  const columns = Array.from({ length: PLOT_WIDTH }, (_, column) => batches.slice(edge(column), edge(column + 1)));
  const totals = columns
    .filter((column) => column.length)
    .map((column) => ({
      batches: column.length,
      rows: column.reduce((sum, batch) => sum + batch.written, 0),
      ms: column.reduce((sum, batch) => sum + batch.durationMs, 0),
    }));
  const plot = (title: string, values: number[]): void => {
    const chart = asciichart.plot(values, { height: 6, min: 0, format: (value) => format(value).padStart(9) });
    console.log(
      `\n${title}, from the first batch to the last (${format(batches.length)}), early ones spread out\n${chart}`,
    );
  };
  plot(
    'Batch size',
    totals.map((column) => column.rows / column.batches),
  );
  plot(
    'Rows a second',
    totals.map((column) => (1000 * column.rows) / column.ms),
  );
}
