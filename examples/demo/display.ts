import asciichart from 'asciichart';
import type { BatchEvent, Sizer, Writer } from 'batchwise';
import type { Order } from './orders.ts';

const PLOT_WIDTH = 64;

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

/** Keeps a writer's first batches, where the search is, and gives a function that plots them. */
export function recordPlots(write: Writer<Order, void>): () => void {
  const batches: BatchEvent[] = [];
  write.on('batch', (batch) => batches.length < PLOT_WIDTH && batches.push(batch));
  const plot = (title: string, valueOf: (batch: BatchEvent) => number): void => {
    const chart = asciichart.plot(batches.map(valueOf), { height: 6, min: 0, format: (y) => format(y).padStart(9) });
    console.log(`\n${title}, over the first ${batches.length} batches\n${chart}`);
  };
  return () => {
    plot('Batch size', ({ size }) => size);
    plot('Rows a second', ({ size, durationMs }) => (1000 * size) / durationMs);
  };
}
