import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import type { Store } from './sink.ts';
import { insertUnnest, sqlTables } from './sql.ts';

/** In files, since a long job's tables would not fit in WebAssembly's memory. */
export async function pgliteStore(): Promise<Store> {
  const folder = await mkdtemp(join(tmpdir(), 'batchwise-pglite-'));
  // As for the server, no checkpoint falls inside a job.
  const db = await PGlite.create(folder, { postgresqlconf: 'max_wal_size = 16GB' });
  return {
    ...sqlTables(
      insertUnnest,
      (text) => db.query(text),
      (text, values) => db.transaction((transaction) => transaction.query(text, values)),
    ),
    async stop() {
      await db.close();
      await rm(folder, { recursive: true });
    },
  };
}
