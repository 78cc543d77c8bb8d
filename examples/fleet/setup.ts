// Creates the table, the stream and the workers' consumer. It is safe to run again.
//   npx tsx examples/fleet/setup.ts
import { AckPolicy, jetstreamManager } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import { CONSUMER, nats, pool, STREAM, SUBJECT } from './servers.ts';

await pool.query(`
  CREATE TABLE IF NOT EXISTS readings (
    id bigint PRIMARY KEY, sensor text NOT NULL, value float8 NOT NULL, worker text NOT NULL
  )`);

const manager = await jetstreamManager(nats);
await manager.streams.add({ name: STREAM, subjects: [SUBJECT] });
await manager.consumers.add(STREAM, {
  durable_name: CONSUMER,
  ack_policy: AckPolicy.Explicit,
  // A dead worker's messages go to the others after this long. A live one must write all that it holds sooner.
  ack_wait: nanos(10_000),
  // The default, 1,000 for the whole fleet, would keep batches part-full. Each worker sets its own bound.
  max_ack_pending: -1,
});
await nats.close();
