import { BatchError, instrument } from 'batchwise';
import { createPool, type RowDataPacket } from 'mysql2/promise';
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished } from 'vitest';
import { range } from '../../support/writer.ts';
import { startMariaDb } from '../servers/mariadb.ts';
import { type Postgres, startPostgres } from '../servers/postgres.ts';
import { connectThroughProxy, query, storedIds } from './tables.ts';

interface Order {
  id: number;
  quantity: number | string | null;
}

// No key, so that a row sent twice would be stored twice.
const CREATE_ORDERS = 'create table orders (id int, quantity int not null check (quantity > 0))';
const INSERT_ORDERS = 'insert into orders select * from unnest($1::int[], $2::int[])';
const BAD_QUANTITIES = [null, -1, 'many', 2 ** 40];

/** The first and last rows, three neighbours, and fifteen spread between. */
const badIds = [0, 500, 501, 502, ...range(15).map((index) => 1234 + index * 6421), 99_999];
const orders: Order[] = range(100_000).map((id) => ({
  id,
  quantity: badIds.includes(id) ? (BAD_QUANTITIES[id % BAD_QUANTITIES.length] ?? null) : 1,
}));
const goodIds = range(orders.length).filter((id) => !badIds.includes(id));
const columnsOf = (batch: Order[]) => [batch.map(({ id }) => id), batch.map(({ quantity }) => quantity)];

/** Imports every order, and returns the ids that reached `deadLetter` as failed. */
async function importOrders(insert: (batch: Order[]) => Promise<unknown>, door: 'call' | 'consume' | 'add') {
  const dead: number[] = [];
  const write = instrument(insert, {
    atomicBatches: true,
    deadLetter(items, { outcome }) {
      expect(outcome).toBe('failed');
      dead.push(...items.map(({ id }) => id));
    },
  });
  if (door === 'call') await write(orders);
  if (door === 'consume') await write.consume(orders.values());
  if (door === 'add') for (const order of orders) void write.add(order);
  await write.close();
  expect(write.stats).toMatchObject({ written: 99_980, failed: 20, uncertain: 0, unsent: 0, pending: 0 });
  return dead.toSorted((a, b) => a - b);
}

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.stop());
beforeEach(async () => {
  await query(postgres, `drop table if exists orders; ${CREATE_ORDERS}`);
});

it.each(['call', 'consume', 'add'] as const)(
  'of 100,000 rows sent to PostgreSQL by %s, exactly the 20 bad ones reach deadLetter',
  async (door) => {
    const { pool } = await connectThroughProxy(postgres);

    expect(await importOrders((batch) => pool.query(INSERT_ORDERS, columnsOf(batch)), door)).toEqual(badIds);
    expect(await storedIds(postgres, 'orders')).toEqual(goodIds);
  },
);

it('of 100,000 rows sent to MariaDB, exactly the 20 bad ones reach deadLetter', async () => {
  const mariaDb = await startMariaDb();
  onTestFinished(mariaDb.stop);
  const pool = createPool(mariaDb.connection);
  onTestFinished(() => pool.end());
  await pool.query(CREATE_ORDERS);

  const insert = (batch: Order[]) => pool.query('insert into orders values ?', [batch.map(Object.values)]);

  expect(await importOrders(insert, 'call')).toEqual(badIds);
  const [stored] = await pool.query<RowDataPacket[]>('select id from orders order by id');
  expect(stored.map(({ id }) => id)).toEqual(goodIds);
});

it('a new NOT NULL column stops the import, and does not drain it into deadLetter', async () => {
  await query(postgres, 'alter table orders add column region text not null');
  const { pool } = await connectThroughProxy(postgres);
  const dead: Order[] = [];
  const write = instrument((batch: Order[]) => pool.query(INSERT_ORDERS, columnsOf(batch)), {
    atomicBatches: true,
    deadLetter: (items) => void dead.push(...items),
  });

  await expect(write(orders)).rejects.toBeInstanceOf(BatchError);

  expect(dead.length).toBeLessThanOrEqual(101);
  expect(await storedIds(postgres, 'orders')).toEqual([]);
});

it("a call inside the caller's transaction rejects with the first error, not with its echo", async () => {
  const { pool } = await connectThroughProxy(postgres);
  const client = await pool.connect();
  onTestFinished(() => client.release());
  const write = instrument((batch: Order[]) => client.query(INSERT_ORDERS, columnsOf(batch)), {
    // Untrue inside a transaction: bisection meets only 25P02 there.
    atomicBatches: true,
    deadLetter: () => {},
  });

  await client.query('begin');
  const writing = write([...orders.slice(1, 400), { id: 400, quantity: -1 }]);

  await expect(writing).rejects.toMatchObject({ name: 'BatchError', code: '23514' });
  await client.query('rollback');
});
