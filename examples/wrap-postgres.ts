// Wraps an insert function that an app already has. The function and its callers stay as they are.
//   DATABASE_URL=postgres://… npx tsx examples/wrap-postgres.ts
import { instrument } from 'batchwise';
import { startTelemetry } from 'batchwise/telemetry';
import { Pool } from 'pg';

interface Order {
  readonly customer: string;
  readonly cents: number;
}

const { DATABASE_URL } = process.env;
if (!DATABASE_URL) throw new Error('Set DATABASE_URL, such as postgres://postgres@127.0.0.1/postgres');
const pool = new Pool({ connectionString: DATABASE_URL });
await pool.query('CREATE TABLE IF NOT EXISTS orders (customer text NOT NULL, cents integer NOT NULL)');

// By itself this fails above 32,767 orders, since a statement takes at most 65,535 parameters.
async function insertOrders(orders: Order[]): Promise<void> {
  const places = orders.map((_, index) => `($${2 * index + 1}, $${2 * index + 2})`);
  const values = orders.flatMap(({ customer, cents }) => [customer, cents]);
  await pool.query(`INSERT INTO orders (customer, cents) VALUES ${places.join()}`, values);
}

// One statement commits or rolls back whole. Saying so lets the writer resend a refused batch in pieces.
const insert = instrument(insertOrders, { name: 'orders', atomicBatches: true });

// Only an app with no OpenTelemetry of its own needs this.
const telemetry = await startTelemetry({ serviceName: 'shop' });
console.log(`While this runs, metrics are at ${telemetry.metricsUrl}`);

await insert(Array.from({ length: 200_000 }, (_, index) => ({ customer: `customer-${index % 500}`, cents: index })));

const { written, batches } = insert.stats;
console.log(`Wrote ${written} orders in ${batches} batches. The best size was ${insert.sizer.state.bestBatchSize}`);

await insert.close();
await telemetry.shutdown();
await pool.end();
