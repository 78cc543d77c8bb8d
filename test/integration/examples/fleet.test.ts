import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { afterAll, beforeEach, expect, test } from 'vitest';
import { startNats } from '../servers/nats.ts';
import { runExample, startExample, until, useDatabase } from './run.ts';

const database = await useDatabase();
const broker = await startNats();
const nats = await connect({ servers: broker.url });
const manager = await jetstreamManager(nats);
const env = { ...database.env, NATS_URL: broker.url };
afterAll(async () => {
  await nats.close();
  await broker.stop();
});

beforeEach(async () => {
  await database.rows('DROP TABLE IF EXISTS readings');
  for await (const stream of manager.streams.names()) await manager.streams.delete(stream);
  await runExample('fleet/setup', [], env);
});

const consumer = () => manager.consumers.info('READINGS', 'to-postgres');
const allAcknowledged = async () => {
  const { num_pending, num_ack_pending } = await consumer();
  return num_pending + num_ack_pending === 0;
};
const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))]!;

/** The size that is fastest for a worker under `CONTENTION`, whatever the others do: the root of 15 × 240. */
const FASTEST_SIZE = 60;

/**
 * On a small machine a bare table outruns the broker, and demand would set every size. This makes the table the
 * bottleneck, and a shared one: each row costs more for every row in flight, so one worker's trial slows the others.
 */
const CONTENTION = `
  CREATE TABLE batches (position serial, worker text, size int);
  CREATE FUNCTION contend() RETURNS trigger LANGUAGE plpgsql AS $$
  DECLARE size int := (SELECT count(*) FROM fresh);
  BEGIN
    PERFORM pg_advisory_xact_lock_shared(pg_backend_pid(), size);
    PERFORM pg_sleep((15 + size * sum(objid::int) / 240.0) / 1000) FROM pg_locks WHERE locktype = 'advisory';
    INSERT INTO batches (worker, size) SELECT worker, size FROM fresh LIMIT 1;
    RETURN NULL;
  END $$;
  CREATE TRIGGER contend AFTER INSERT ON readings REFERENCING NEW TABLE AS fresh EXECUTE FUNCTION contend()`;

test('four workers share the load, survive a kill with every row written once, and settle', async () => {
  const total = 80_000;
  const maxPending = 2000;
  await database.rows(CONTENTION);
  await runExample('fleet/publish', [String(total)], env);
  const start = (name: string) => ({
    name,
    ...startExample('fleet/worker', [name], { ...env, MAX_PENDING: String(maxPending) }),
  });
  const victim = start('victim');
  const survivors = ['a', 'b', 'c'].map(start);
  const progress = async (): Promise<{ rows: number; position: number }> =>
    (await database.rows('SELECT sum(size)::int AS rows, max(position) AS position FROM batches'))[0];
  const reach = async (share: number) => {
    await until(async () => (await progress()).rows >= share * total);
    return { ...(await progress()), printed: survivors.map(({ output }) => output.stdout.lastIndexOf('\n') + 1) };
  };

  await reach(0.25);
  // Workers hold what their queue and one pull allow, and leave the rest of the stream to the others.
  expect((await consumer()).num_ack_pending).toBeLessThan(4 * 2 * maxPending);
  expect(await victim.kill('SIGKILL')).toMatchObject({ signal: 'SIGKILL' });
  // The window leaves time to adjust to the kill, and ends before the stream runs dry.
  const from = await reach(0.5);
  const to = await reach(0.9);
  await until(allAcknowledged);
  for (const { kill } of survivors) expect(await kill('SIGTERM')).toMatchObject({ code: 0, stderr: '' });

  expect(await database.count('readings')).toBe(total);
  const intact = `id BETWEEN 1 AND ${total} AND sensor = 'sensor-' || id % 100 AND value = id / 4.0`;
  expect(await database.count(`readings WHERE ${intact}`)).toBe(total);
  const redelivered = (await consumer()).delivered.consumer_seq - total;
  expect(redelivered).toBeGreaterThan(0);
  const victimRows = await database.count(`readings WHERE worker = 'victim'`);
  expect(victimRows).toBeGreaterThan(total / 100);

  const figures = await Promise.all(
    survivors.map(async ({ name, output }, index) => {
      const inWindow = 'SELECT size FROM batches WHERE worker = $1 AND position BETWEEN $2 AND $3';
      const sizes = (await database.rows(inWindow, [name, from.position, to.position])).map(({ size }) => size);
      const printed = output.stdout.slice(from.printed[index], to.printed[index]);
      const states = printed.match(/.+/g)!.map((line) => JSON.parse(line));
      const shareOfTime = (holds) => states.filter(holds).length / states.length;
      return {
        name,
        rows: await database.count(`readings WHERE worker = '${name}'`),
        batches: sizes.length,
        lowerQuartile: quantile(sizes, 0.25),
        median: quantile(sizes, 0.5),
        upperQuartile: quantile(sizes, 0.75),
        settled: shareOfTime(({ mode }) => mode === 'surveillance'),
        limited: shareOfTime(({ limitedBy }) => limitedBy),
      };
    }),
  );
  console.log({ victimRows, redelivered });
  console.table(figures);

  for (const { rows, lowerQuartile, median, upperQuartile, limited } of figures) {
    expect(rows).toBeGreaterThan(total / 8);
    // Neither demand nor a bound chose the size, which could be anything from 1 to 1,000.
    expect(limited).toBeLessThan(0.25);
    expect(median).toBeGreaterThan(FASTEST_SIZE / 3);
    expect(median).toBeLessThan(FASTEST_SIZE * 4);
    expect(upperQuartile / lowerQuartile).toBeLessThanOrEqual(2.5);
  }
  // One worker may rightly search again when the machine's load changes. Workers that chase one another all do.
  expect(figures.reduce((sum, { settled }) => sum + settled, 0) / figures.length).toBeGreaterThan(0.6);
});

test('a bad message is set aside, a repeated one is written once, and none is acknowledged unwritten', async () => {
  const reading = (id: number) => JSON.stringify({ id, sensor: 'a', value: 1 });
  for (const body of [reading(1), 'not JSON', '{"id":2}', reading(1), reading(3)]) {
    await jetstream(nats).publish('readings', body);
  }
  await database.rows('ALTER TABLE readings RENAME TO away');
  const worker = startExample('fleet/worker', [], env);
  await until(async () => (await consumer()).num_redelivered > 0);
  expect((await consumer()).ack_floor.stream_seq).toBe(0);

  await database.rows('ALTER TABLE away RENAME TO readings');
  await until(allAcknowledged);
  const { code, stderr } = await worker.kill('SIGTERM');
  expect(code).toBe(0);
  expect(new Set(stderr.match(/(?<=refused message )\d+/g))).toEqual(new Set(['2', '3']));
  expect(await database.rows('SELECT id::int FROM readings ORDER BY id')).toEqual([{ id: 1 }, { id: 3 }]);
});
