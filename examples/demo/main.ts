// Loads generated rows into an embedded PostgreSQL through batchwise, and compares that with a fixed size.
// Usage: npm start -- [--keep-running] [--seconds 10] [--port 9464]
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { PGlite } from '@electric-sql/pglite';
import { type BatchEvent, instrument, type Writer } from 'batchwise';
import { startTelemetry } from 'batchwise/telemetry';
import { format, printEvents, printPlots, progressPrinter } from './display.ts';
import { countOrders, insertOrders, type Order, ordersFor, resetTable } from './orders.ts';

const NAIVE_SIZE = 100;
const NETWORK_MS = 40;

const { values: flags } = parseArgs({
  options: {
    'keep-running': { type: 'boolean' },
    seconds: { type: 'string', default: '10' },
    port: { type: 'string' },
  },
});
const durationMs = 1000 * Number(flags.seconds);
if (!(durationMs > 0)) throw new RangeError(`--seconds must be a number above 0, but is ${flags.seconds}`);

const port = flags.port === undefined ? undefined : Number(flags.port);
const telemetry = await startTelemetry({ serviceName: 'batchwise-demo', prometheus: { port } });
console.log(`Metrics are at ${telemetry.metricsUrl}\nStarting PostgreSQL (PGlite)…`);
const db = await PGlite.create();
let latencyMs = 0;

async function insert(orders: Order[]): Promise<void> {
  if (latencyMs) await sleep(latencyMs);
  await insertOrders(db, orders);
}

/** Writes into an empty table for a while, checks the count, and gives the rows a second. */
async function load(write: Writer<Order, void>, forMs: number): Promise<number> {
  await resetTable(db);
  const { written, durationMs: tookMs } = await write.consume(ordersFor(forMs), {
    onProgress: progressPrinter(write.sizer),
  });
  const count = await countOrders(db);
  if (count !== written) throw new Error(`${written} rows were written, but the table has ${count}`);
  console.log(`The table has all ${format(count)} rows.`);
  return (1000 * written) / tookMs;
}

console.log('\nWith batchwise choosing the size:');
const tuned = instrument(insert, { name: 'orders', atomicBatches: true });
const batches: BatchEvent[] = [];
const keep = (batch: BatchEvent): number => batches.push(batch);
printEvents(tuned.sizer);
tuned.on('batch', keep);
const tunedRate = await load(tuned, durationMs);
tuned.off('batch', keep);

console.log(`\nWith a fixed size of ${NAIVE_SIZE}:`);
const naive = instrument(insert, { name: 'orders-fixed', batchSize: NAIVE_SIZE });
const naiveRate = await load(naive, durationMs);
await naive.close();

printPlots(batches);
console.log(
  `\nTuned to ${format(tuned.sizer.state.bestBatchSize)}: ${format(tunedRate)} rows/s. ` +
    `Fixed at ${NAIVE_SIZE}: ${format(naiveRate)} rows/s. Ratio: ${(tunedRate / naiveRate).toFixed(2)}.`,
);

// The sink changes every round, so that a dashboard has something to show.
while (flags['keep-running']) {
  latencyMs = NETWORK_MS - latencyMs;
  console.log(`\nWriting on, with ${latencyMs} ms of latency. Ctrl-C ends it.`);
  await load(tuned, 3 * durationMs);
}

await tuned.close();
await Promise.all([db.close(), telemetry.shutdown()]);
