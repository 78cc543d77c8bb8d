import { instrument } from 'batchwise';
import { createPool, type Pool, type RowDataPacket } from 'mysql2/promise';
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { range } from '../../support/writer.ts';
import { type MariaDb, startMariaDb } from '../servers/mariadb.ts';

const MAX_PACKET_BYTES = 2 ** 20;

let mariaDb: MariaDb;
let pool: Pool;
beforeAll(async () => {
  mariaDb = await startMariaDb({ max_allowed_packet: MAX_PACKET_BYTES });
  pool = createPool(mariaDb.connection);
});
afterAll(async () => {
  await pool.end();
  await mariaDb.stop();
});
beforeEach(async () => {
  await pool.query('drop table if exists notes');
});

async function storedIds() {
  const [rows] = await pool.query<RowDataPacket[]>('select id from notes order by id');
  return rows.map(({ id }) => id);
}

it('an idempotent writer recovers from oversized packets, however they show, and learns the limit', async () => {
  await pool.query('create table notes (id int primary key, body text)');
  const body = 'x'.repeat(2000);
  const ids = range(20_000);
  const write = instrument(
    (batch: number[]) => pool.query('replace into notes values ?', [batch.map((id) => [id, body])]),
    { idempotent: true, initialBatchSize: 4000 },
  );

  await write(ids);

  expect(await storedIds()).toEqual(ids);
  expect(write.stats.retries).toBeGreaterThan(0);
  expect(write.sizer.state.ceiling).toBeLessThan((2 * MAX_PACKET_BYTES) / body.length);
});

it('atomicBatches recovers from too many placeholders, and lands every row once', async () => {
  await pool.query('create table notes (id int)');
  const ids = range(100_000);
  const write = instrument(
    (batch: number[]) => pool.execute(`insert into notes values ${batch.map(() => '(?)').join()}`, batch),
    { atomicBatches: true, initialBatchSize: 70_000 },
  );

  await write(ids);

  expect(await storedIds()).toEqual(ids);
  expect(write.sizer.state.ceiling).toBeLessThan(70_000);
});
