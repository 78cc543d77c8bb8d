// Loads generated rows into an embedded PostgreSQL through batchwise, and compares that with a fixed size.
// Usage: npm start -- [--keep-running] [--rounds 10] [--port 9464]
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { PGlite } from '@electric-sql/pglite';
import { instrument, type Progress, type Writer } from 'batchwise';
import { startTelemetry } from 'batchwise/telemetry';
import { format, printEvents, recordPlots } from './display.ts';
import { countOrders, insertOrders, type Order, ordersFor, resetTable } from './orders.ts';

const NAIVE_SIZE = 100;
const ROUND_MS = 1000;
/** With --keep-running, latency comes and goes, so that a dashboard has something to show. */
const NETWORK = { latencyMs: 40, everyRounds: 60 };

const { values: flags } = parseArgs({
  options: {
    'keep-running': { type: 'boolean' },
    rounds: { type: 'string', default: '10' },
    port: { type: 'string' },
  },
});
const rounds = Number(flags.rounds);
if (!(rounds >= 1)) throw new RangeError(`--rounds must be a number of at least 1, but is ${flags.rounds}`);

const port = flags.port === undefined ? undefined : Number(flags.port);
const telemetry = await startTelemetry({ serviceName: 'batchwise-demo', prometheus: { port } });
console.log(`Metrics are at ${telemetry.metricsUrl}\nStarting PostgreSQL (PGlite)…`);
const db = await PGlite.create();
let latencyMs = 0;

async function insert(orders: Order[]): Promise<void> {
  if (latencyMs) await sleep(latencyMs);
  await insertOrders(db, orders);
}

/** Writes into an empty table for one round, and checks that every row is there. */
async function load(write: Writer<Order, void>): Promise<Progress> {
  await resetTable(db);
  const summary = await write.consume(ordersFor(ROUND_MS));
  const count = await countOrders(db);
  if (count !== summary.written) throw new Error(`${summary.written} rows were written, but the table has ${count}`);
  return summary;
}

const tuned = instrument(insert, { name: 'orders', atomicBatches: true });
const naive = instrument(insert, { name: 'orders-fixed', batchSize: NAIVE_SIZE });
const printPlots = recordPlots(tuned);
printEvents(tuned.sizer);

async function loadTuned(round: number): Promise<Progress> {
  const summary = await load(tuned);
  const { bestBatchSize, mode } = tuned.sizer.state;
  console.log(`Round ${round}: ${format(summary.written)} rows counted, best size ${format(bestBatchSize)}, ${mode}`);
  return summary;
}

// The database warms up first, and the two writers take turns, so that neither has the better conditions.
await load(naive);
const results: { tuned: Progress; naive: Progress }[] = [];
for (let round = 1; round <= rounds; round++) results.push({ tuned: await loadTuned(round), naive: await load(naive) });
await naive.close();

const total = (writer: 'tuned' | 'naive', of: keyof Progress): number =>
  results.reduce((sum, result) => sum + result[writer][of], 0);
const rate = (writer: 'tuned' | 'naive'): number => (1000 * total(writer, 'written')) / total(writer, 'durationMs');
printPlots();
console.log(`
The row count was right in every round.
Tuned:        ${format(rate('tuned'))} rows/s
Fixed at ${NAIVE_SIZE}: ${format(rate('naive'))} rows/s
Ratio:        ${(rate('tuned') / rate('naive')).toFixed(2)}`);

for (let round = 0; flags['keep-running']; round++) {
  if (round % NETWORK.everyRounds === 0) {
    latencyMs = NETWORK.latencyMs - latencyMs;
    console.log(`\nWriting on, with ${latencyMs} ms of latency. Ctrl-C ends it.`);
  }
  await loadTuned(rounds + round + 1);
}

await tuned.close();
await Promise.all([db.close(), telemetry.shutdown()]);
