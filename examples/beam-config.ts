// Sizes batches as Apache Beam's BatchElements does, with the settings that a Beam pipeline would have.
//   npx tsx examples/beam-config.ts
import { BatchConfig, instrument } from 'batchwise';
import { makeLines, RemoteStore } from './stand-ins/remote-store.ts';

const store = new RemoteStore();
store.perCallMs = 20;
store.perLineMs = 0.5;

// The size aims at the stricter target. An overhead of 5% would take 760 lines, but 0.1 s allows only 160.
const config = BatchConfig.builder()
  .withMinBatchSize(10)
  .withMaxBatchSize(5000)
  .withTargetBatchOverhead(0.05)
  .withTargetBatchDurationSecsWithFixedCost(0.1)
  .build();

const write = instrument((lines: string[]) => store.write(lines), { ...config, name: 'lines' });
write.on('batch', ({ size, durationMs }) => console.log(`${size} lines in ${Math.round(durationMs)} ms`));

await write(makeLines(5000));
console.log(`Wrote ${write.stats.written} lines to ${store.file}`);
