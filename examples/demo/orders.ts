import type { PGlite } from '@electric-sql/pglite';

export interface Order {
  readonly id: number;
  readonly customer: string;
  readonly cents: number;
}

/** Generates orders for as long as they are read, up to a time. */
export function* ordersFor(durationMs: number): Generator<Order> {
  const end = performance.now() + durationMs;
  for (let id = 1; performance.now() < end; id++) {
    yield { id, customer: `customer-${id % 9973}`, cents: (id * 7919) % 100_000 };
  }
}

export async function resetTable(db: PGlite): Promise<void> {
  await db.exec('DROP TABLE IF EXISTS orders; CREATE TABLE orders (id int PRIMARY KEY, customer text, cents int)');
}

/** An ordinary batch function: one statement, so it commits or rolls back whole. */
export async function insertOrders(db: PGlite, orders: Order[]): Promise<void> {
  const values = orders.map((_, row) => `($${3 * row + 1}, $${3 * row + 2}, $${3 * row + 3})`);
  const parameters = orders.flatMap(({ id, customer, cents }) => [id, customer, cents]);
  await db.query(`INSERT INTO orders VALUES ${values.join()}`, parameters);
}

export async function countOrders(db: PGlite): Promise<number | undefined> {
  const { rows } = await db.query<{ count: number }>('SELECT count(*)::int FROM orders');
  return rows[0]?.count;
}
