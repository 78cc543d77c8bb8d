import pg from 'pg';
import { onTestFinished } from 'vitest';
import type { Postgres } from '../servers/postgres.ts';
import { startProxy, type TcpProxy } from '../servers/proxy.ts';

/** A pool that reaches the server through a proxy. Both end with the test. */
export async function connectThroughProxy(
  postgres: Postgres,
  latencyMs = 0,
): Promise<{ pool: pg.Pool; proxy: TcpProxy }> {
  const proxy = await startProxy(postgres.port, { latencyMs });
  const pool = new pg.Pool({ ...postgres.connection, port: proxy.port });
  // The pool reports here when an idle connection is cut.
  pool.on('error', () => {});
  onTestFinished(async () => {
    await pool.end();
    await proxy.stop();
  });
  return { pool, proxy };
}

/** Runs on a connection of its own, which no fault of the test has touched. */
export async function query(postgres: Postgres, sql: string) {
  const client = new pg.Client(postgres.connection);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

/** Every id in the table, in order, with its duplicates. */
export async function storedIds(postgres: Postgres, table: string): Promise<number[]> {
  return (await query(postgres, `select id from ${table} order by id`)).map(({ id }) => id);
}
