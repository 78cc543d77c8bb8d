import { totalmem } from 'node:os';
import pg from 'pg';
import { startPostgres } from '../../../test/integration/servers/postgres.ts';
import { CONCURRENCY } from '../contenders.ts';
import { startRemote } from './remote.ts';
import type { Store } from './sink.ts';
import { type Query, type Statements, sqlTables } from './sql.ts';

/** Commits stay durable. Background work waits for `clear`, so that no contender pays for another's rows. */
const SETTINGS = {
  autovacuum: 'off',
  bgwriter_lru_maxpages: 0,
  checkpoint_timeout: '1d',
  // Room for a long race's tables, so that no contender writes out another's pages.
  shared_buffers: `${Math.floor(totalmem() / 4 / 2 ** 20)}MB`,
  min_wal_size: '8GB',
  max_wal_size: '16GB',
};

export async function postgresStore(statements: Statements, latencyMs = 0): Promise<Store> {
  const server = await startPostgres(SETTINGS);
  const proxy = latencyMs ? await startRemote({ kind: 'proxy', latencyMs, targetPort: server.port }) : undefined;
  const pool = new pg.Pool({ ...server.connection, port: (proxy ?? server).port, idleTimeoutMillis: 0 });
  const query: Query = (text, values) => pool.query(text, values);
  const tables = sqlTables(statements, query, query);
  return {
    ...tables,
    async create(slot) {
      // Opens the connections before the clock starts.
      await Promise.all(Array.from({ length: CONCURRENCY }, () => query('select')));
      return tables.create(slot);
    },
    async stop() {
      // The pool ends before its sockets do, and they report the server's going.
      pool.on('error', () => {});
      await pool.end();
      await proxy?.stop();
      await server.stop();
    },
  };
}
