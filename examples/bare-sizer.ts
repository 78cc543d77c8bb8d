// Keeps a loop of your own, and asks a sizer only how many items to take.
//   npx tsx examples/bare-sizer.ts
import { classifyError, createSizer, instrumentSizer } from 'batchwise';
import { makeLines, RemoteStore } from './stand-ins/remote-store.ts';

const store = new RemoteStore();
store.mostLines = 1500;
const lines = makeLines(100_000);

const sizer = createSizer();
// Optional: reports to the app's OpenTelemetry, if it has one.
const stopReporting = instrumentSizer(sizer, { name: 'lines' });

let written = 0;
while (written < lines.length) {
  const batch = lines.slice(written, written + sizer.next());
  const startedAt = performance.now();
  try {
    await store.write(batch);
    // Give the real size: the last batch is smaller than the sizer asked for.
    sizer.record({ size: batch.length, durationMs: performance.now() - startedAt });
    written += batch.length;
  } catch (error) {
    if (classifyError(error) !== 'tooLarge' || batch.length === 1) throw error;
    // The next turn takes the same lines again, and fewer of them.
    sizer.recordTooLarge({ size: batch.length });
  }
}
stopReporting();

const { bestBatchSize, ceiling } = sizer.state;
console.log(`The best size was ${bestBatchSize}, under a ceiling of ${ceiling}`);
console.log(`Wrote ${written} lines to ${store.file}`);
