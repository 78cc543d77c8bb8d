import { BatchError, instrument } from 'batchwise';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { range } from '../../support/writer.ts';
import { type Postgres, startPostgres } from '../servers/postgres.ts';
import type { TcpProxy } from '../servers/proxy.ts';
import { connectThroughProxy, query, storedIds } from './tables.ts';

const ids = range(30_000);
const maxBatchSize = 1000;
/** The batch that holds this id meets the fault, on its first try. */
const FAULTY_ID = 15_000;
const GATE = 1;

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.stop());

const countWhere = async (source: string) => (await query(postgres, `select count(*)::int from ${source}`))[0].count;

/** Each strikes while an insert is held open on the server. */
const faults: Record<string, (proxy: TcpProxy) => unknown> = {
  'the server is restarted': () => postgres.restart(),
  'the server crashes': () => postgres.restart('SIGQUIT'),
  'connections are cut': (proxy) => proxy.cut(),
  'the answer to a commit is lost': (proxy) => proxy.loseAnswer('INSERT 0'),
};

/** An insert into `events` that meets `strike` once, and a way to read the table when all is quiet again. */
async function faultyImport(strike: (proxy: TcpProxy) => unknown, { keyed }: { keyed: boolean }) {
  await query(postgres, `drop table if exists events; create table events (id int ${keyed ? 'primary key' : ''})`);
  const { pool, proxy } = await connectThroughProxy(postgres);
  const gatekeeper = await (await connectThroughProxy(postgres)).pool.connect();
  gatekeeper.on('error', () => {});
  await gatekeeper.query('select pg_advisory_lock($1)', [GATE]);

  async function strikeAtGate() {
    try {
      await expect.poll(() => countWhere('pg_locks where not granted'), { timeout: 30_000 }).toBe(1);
      await strike(proxy);
    } finally {
      gatekeeper.release(true);
    }
  }

  let striking: Promise<void> | undefined;
  return {
    insert: (batch: number[]) => {
      const held = !striking && batch.includes(FAULTY_ID);
      if (held) striking = strikeAtGate();
      const gate = held ? `, pg_advisory_xact_lock(${GATE})` : '';
      return pool.query(`insert into events select id from unnest($1::int[]) id ${gate} on conflict do nothing`, [
        batch,
      ]);
    },
    async readBack() {
      await striking;
      // An insert whose client has gone still runs to its end.
      await expect.poll(() => countWhere("pg_stat_activity where state = 'active' and query like 'insert%'")).toBe(0);
      return storedIds(postgres, 'events');
    },
  };
}

describe.each(Object.entries(faults))('when %s in mid-import', (_, strike) => {
  it.each([1, 4])('an idempotent writer lands every row, at concurrency %i', async (concurrency) => {
    const sink = await faultyImport(strike, { keyed: true });
    const write = instrument(sink.insert, { idempotent: true, maxBatchSize, concurrency });

    const progress = await write.consume(ids.values());

    expect(await sink.readBack()).toEqual(ids);
    expect(progress).toMatchObject({ written: ids.length, failed: 0, offset: ids.length });
  });

  it.each([1, 4])(
    'atomicBatches alone duplicates nothing, and the BatchError agrees with the table, at concurrency %i',
    async (concurrency) => {
      const sink = await faultyImport(strike, { keyed: false });
      const write = instrument(sink.insert, { atomicBatches: true, maxBatchSize, concurrency });

      const error = await write(ids).catch((error: unknown) => error);

      const stored = await sink.readBack();
      expect(new Set(stored).size).toBe(stored.length);
      if (!(error instanceof BatchError)) throw new Error('the import should have failed');
      const uncertain = new Set(error.uncertain);
      const listed = new Set([...error.failed, ...error.uncertain, ...error.unsent]);
      const written = ids.filter((id) => !listed.has(id));
      expect(error.kind).toBe('uncertain');
      expect(uncertain.size).toBeGreaterThan(0);
      expect(stored.filter((id) => !uncertain.has(id))).toEqual(written);
      expect(error.written).toBe(written.length);
      expect(error.written + error.failed.length + error.uncertain.length + error.unsent.length).toBe(ids.length);
      expect(stored.slice(0, error.offset)).toEqual(range(error.offset));
    },
  );
});

it('a batch that committed unheard is reported uncertain, and is in the table once', async () => {
  const sink = await faultyImport((proxy) => proxy.loseAnswer('INSERT 0'), { keyed: false });

  const writing = instrument(sink.insert, { atomicBatches: true, batchSize: 1000 })(ids);

  await expect(writing).rejects.toMatchObject({ written: 15_000, uncertain: ids.slice(15_000, 16_000) });
  expect(await sink.readBack()).toEqual(range(16_000));
});

it('atomicBatches alone waits out a server that refuses connections, and lands every row once', async () => {
  await query(postgres, 'drop table if exists events; create table events (id int)');
  let restarting: Promise<void> | undefined;
  onTestFinished(() => restarting);
  const write = instrument(
    async (batch: number[]) => {
      if (!restarting && batch.includes(FAULTY_ID)) {
        await postgres.pause();
        write.on('retry', () => {
          restarting ??= postgres.restart();
        });
      }
      await query(postgres, `insert into events values (${batch.join('), (')})`);
    },
    { atomicBatches: true, maxBatchSize },
  );

  await write(ids);

  expect(write.stats.retries).toBeGreaterThan(0);
  expect(await storedIds(postgres, 'events')).toEqual(ids);
});

it('a table lock under statement_timeout isolates no row and leaves the ceiling alone', async () => {
  await query(postgres, 'drop table if exists events; create table events (id int)');
  const { pool } = await connectThroughProxy(postgres);
  const [client, locker] = [await pool.connect(), await pool.connect()];
  onTestFinished(() => [client, locker].forEach((each) => each.release()));
  await client.query('set statement_timeout = 200');
  const dead: number[] = [];
  let timeouts = 0;
  const write = instrument(
    (batch: number[]) =>
      client.query('insert into events select unnest($1::int[])', [batch]).catch(async (error: unknown) => {
        if (++timeouts === 6) await locker.query('commit');
        throw error;
      }),
    { atomicBatches: true, batchSize: 1000, deadLetter: (items) => void dead.push(...items) },
  );
  await write(ids.slice(0, FAULTY_ID));
  const { ceiling } = write.sizer.state;

  await locker.query('begin; lock table events');
  await write(ids.slice(FAULTY_ID));

  expect(timeouts).toBeGreaterThanOrEqual(6);
  expect(dead).toEqual([]);
  expect(write.sizer.state.ceiling).toBe(ceiling);
  expect(await storedIds(postgres, 'events')).toEqual(ids);
});
