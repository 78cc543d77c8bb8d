// What the wrapper costs, with a sink that does nothing. Usage: npm run bench:overhead -- [peers | features]
import { execFileSync } from 'node:child_process';
import { COUNTS, DOORS, FEATURES, timeFeature } from './features.ts';
import { compareWithPeers } from './peers.ts';

const [part, door, feature] = process.argv.slice(2);

/** Each row has a process to itself, so that its peak memory is its own. */
function compareFeatures(): void {
  const counts = COUNTS.map((count) => `ns an item at ${count.toLocaleString('en-US')}`);
  console.log(`| Door | Feature | ${counts.join(' | ')} | Peak MB |\n|---|---|--:|--:|--:|--:|`);
  for (const row of Object.keys(DOORS).flatMap((name) => Object.keys(FEATURES).map((other) => [name, other]))) {
    const args = [...process.execArgv, import.meta.filename, 'row', ...row];
    console.log(`| ${row.join(' | ')} | ${execFileSync(process.execPath, args, { encoding: 'utf8' }).trim()} |`);
  }
}

if (part === 'row' && door && feature) {
  console.log((await timeFeature(door, feature)).map(Math.round).join(' | '));
} else {
  if (part !== 'features') await compareWithPeers();
  if (part !== 'peers') compareFeatures();
}
