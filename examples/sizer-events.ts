// Logs each decision of the sizer, while the store changes under it.
//   npx tsx examples/sizer-events.ts
import { instrument } from 'batchwise';
import { makeLines, RemoteStore } from './stand-ins/remote-store.ts';

const store = new RemoteStore();
store.mostLines = 2000;
const write = instrument((lines: string[]) => store.write(lines), { name: 'lines', atomicBatches: true });

write.sizer.on('newBest', ({ batchSize, itemsPerSecond }) => {
  console.log(`newBest        ${batchSize}, at ${Math.round(itemsPerSecond)} lines a second`);
});
write.sizer.on('stepShrink', ({ from, to }) => console.log(`stepShrink     ${from} -> ${to}`));
write.sizer.on('modeSwitch', ({ from, to, reason }) => console.log(`modeSwitch     ${from} -> ${to} (${reason})`));
write.sizer.on('ceilingChange', ({ from, to }) => console.log(`ceilingChange  ${from ?? 'none'} -> ${to ?? 'none'}`));
// The writer has events too. They hold counts and kinds, and never items.
write.on('retry', ({ size, kind }) => console.log(`retry          ${size} lines (${kind})`));

const lines = makeLines(150_000);
await write(lines.slice(0, 120_000));

console.log('The store now takes at most 500 lines at a time');
store.mostLines = 500;
await write(lines.slice(120_000));

console.log(write.sizer.state);
console.log(`Wrote ${write.stats.written} lines to ${store.file}`);
