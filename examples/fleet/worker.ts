// Moves readings from JetStream to PostgreSQL. Run as many as you like, and kill any of them at any time.
//   npx tsx examples/fleet/worker.ts [NAME]
import { type JsMsg, jetstream } from '@nats-io/jetstream';
import { BatchError, instrument } from 'batchwise';
import { CONSUMER, nats, pool, STREAM } from './servers.ts';

const worker = process.argv[2] ?? `worker-${process.pid}`;
const maxPending = Number(process.env.MAX_PENDING ?? 10_000);

const insert = instrument(
  (bodies: string[]) =>
    pool.query(
      `INSERT INTO readings (id, sensor, value, worker)
       SELECT id, sensor, value, $2
       FROM unnest($1::jsonb[]) AS body, jsonb_to_record(body) AS reading (id bigint, sensor text, value float8)
       ON CONFLICT (id) DO NOTHING`,
      [bodies, worker],
    ),
  {
    name: 'readings',
    // JetStream delivers at least once. The primary key turns that into exactly one row.
    idempotent: true,
    maxPending,
    // One batch fills while another is written.
    maxBatchSize: Math.ceil(maxPending / 2),
  },
);

async function store(message: JsMsg): Promise<void> {
  try {
    await insert.add(message.string());
    message.ack();
  } catch (error) {
    // A whole batch failed, through no fault of this message: let any worker try it again.
    if (error instanceof BatchError) return message.nak(1000);
    console.error(`The table refused message ${message.seq}, which stays in the stream`);
    message.term();
  }
}

const consumer = await jetstream(nats).consumers.get(STREAM, CONSUMER);
const messages = await consumer.consume({ max_messages: 1000 });
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => messages.stop());

const report = (): void => console.log(JSON.stringify({ worker, ...insert.stats, ...insert.sizer.state }));
setInterval(report, 1000).unref();
report();

for await (const message of messages) {
  // Wait for room and not for the write, or every batch would hold one message.
  await insert.ready();
  void store(message);
}
await insert.close();
// Sends the last acknowledgements.
await nats.drain();
report();
