import { instrument } from 'batchwise';
import { drizzle } from 'drizzle-orm/node-postgres';
import { integer, pgTable } from 'drizzle-orm/pg-core';
import knex from 'knex';
import type pg from 'pg';
import { afterAll, beforeAll, beforeEach, expect, it, onTestFinished } from 'vitest';
import { range } from '../../support/writer.ts';
import { type Postgres, startPostgres } from '../servers/postgres.ts';
import { connectThroughProxy, query } from './tables.ts';

type Row = Record<string, number>;

const COLUMNS = ['id', ...range(29).map((index) => `c${index}`)];
const MOST_ROWS = Math.floor(65_535 / COLUMNS.length);
const LATENCY_MS = 250;

const rows: Row[] = range(60_000).map((id) => Object.fromEntries(COLUMNS.map((column, index) => [column, id + index])));

const inserters: Record<string, (pool: pg.Pool) => (batch: Row[]) => PromiseLike<unknown>> = {
  pg: (pool) => (batch) => {
    const tuples = batch.map((_, row) => `(${COLUMNS.map((_, at) => `$${row * COLUMNS.length + at + 1}`).join()})`);
    return pool.query(`insert into wide values ${tuples.join()}`, batch.flatMap(Object.values));
  },
  knex: ({ options: { host, port, user, database } }) => {
    const db = knex({ client: 'pg', connection: { host, port, user, database } });
    onTestFinished(() => db.destroy());
    return (batch) => db('wide').insert(batch);
  },
  drizzle: (pool) => {
    const db = drizzle(pool);
    const wide = pgTable('wide', Object.fromEntries(COLUMNS.map((column) => [column, integer(column)])));
    return (batch) => db.insert(wide).values(batch);
  },
};

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.stop());
// No key, so that a row sent twice would be stored twice.
beforeEach(async () => {
  await query(
    postgres,
    `drop table if exists wide; create table wide (${COLUMNS.map((name) => `${name} int`).join()})`,
  );
});

it.each(Object.entries(inserters))(
  'a 30-column insert through %s finds the parameter limit and lands every row once',
  async (_, createInserter) => {
    const { pool } = await connectThroughProxy(postgres, LATENCY_MS);
    const insert = createInserter(pool);
    const sizes: number[] = [];
    const write = instrument(
      (batch: Row[]) => {
        sizes.push(batch.length);
        return insert(batch);
      },
      { atomicBatches: true },
    );

    await write(rows);

    expect(await query(postgres, 'select * from wide order by id')).toEqual(rows);
    const refusals = sizes.filter((size) => size > MOST_ROWS).length;
    expect(refusals).toBeGreaterThan(0);
    expect(refusals).toBeLessThanOrEqual(12);
    expect(write.sizer.state.ceiling).toBeGreaterThan(MOST_ROWS * 0.8);
    expect(write.sizer.state.ceiling).toBeLessThan(MOST_ROWS * 1.2);
  },
);
