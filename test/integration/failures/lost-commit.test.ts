import { instrument } from 'batchwise';
import { sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import knex from 'knex';
import pg from 'pg';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { type Postgres, startPostgres } from '../servers/postgres.ts';
import { startProxy } from '../servers/proxy.ts';
import { query, storedIds } from './tables.ts';

type Transact = (statement: string) => Promise<unknown>;

// A library answers a failed COMMIT with a ROLLBACK, and may throw that one's error instead.
const libraries: Record<string, (connection: Postgres['connection']) => Promise<Transact>> = {
  knex: async (connection) => {
    const db = knex({ client: 'pg', connection });
    onTestFinished(() => db.destroy());
    return (statement) => db.transaction((transaction) => transaction.raw(statement));
  },
  drizzle: async (connection) => {
    const client = new pg.Client(connection).on('error', () => {});
    await client.connect();
    onTestFinished(() => client.end());
    return (statement) => drizzle(client).transaction((transaction) => transaction.execute(sql.raw(statement)));
  },
};

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.stop());

it.each(Object.entries(libraries))(
  "a %s transaction whose COMMIT's answer is lost is uncertain, and is not sent again",
  async (_, connect) => {
    await query(postgres, 'drop table if exists events; create table events (id int)');
    const proxy = await startProxy(postgres.port);
    onTestFinished(proxy.stop);
    const transact = await connect({ ...postgres.connection, port: proxy.port });
    const write = instrument((ids: number[]) => transact(`insert into events values (${ids.join('), (')})`), {
      atomicBatches: true,
      batchSize: 3,
    });

    proxy.loseAnswer('COMMIT');

    await expect(write([1, 2, 3])).rejects.toMatchObject({ kind: 'uncertain', uncertain: [1, 2, 3] });
    expect(await storedIds(postgres, 'events')).toEqual([1, 2, 3]);
  },
);
