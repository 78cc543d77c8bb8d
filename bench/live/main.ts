import { writeFileSync } from 'node:fs';
import { figure } from './figure.ts';
import { measure } from './measure.ts';
import { readOptions } from './options.ts';
import { report } from './report.ts';
import { loadResults } from './results.ts';

const options = readOptions();
const results = loadResults(options.resultsFile);
for (const sink of options.sinks) await measure(sink, options, results);
console.log(report(results));
if (options.plotFile) writeFileSync(options.plotFile, figure(results));
console.error(`Results are in ${options.resultsFile}`);
