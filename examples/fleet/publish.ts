// Publishes made-up readings, one to a message, with ids from 1.
//   npx tsx examples/fleet/publish.ts [COUNT]
import { jetstream } from '@nats-io/jetstream';
import { instrument } from 'batchwise';
import { nats, SUBJECT } from './servers.ts';

const count = Number(process.argv[2] ?? 200_000);
if (!Number.isSafeInteger(count) || count < 1) throw new Error('COUNT must be a whole number above 0');

function* readings(): Generator<string> {
  for (let id = 1; id <= count; id++) yield JSON.stringify({ id, sensor: `sensor-${id % 100}`, value: id / 4 });
}

// Here a batch is the publishes that await the server's answer together.
const stream = jetstream(nats);
const publish = instrument((bodies: string[]) => Promise.all(bodies.map((body) => stream.publish(SUBJECT, body))), {
  name: 'publish',
  maxBatchSize: 1000,
});
const { written } = await publish.consume(readings());
console.log(`Published ${written} readings`);
await nats.close();
