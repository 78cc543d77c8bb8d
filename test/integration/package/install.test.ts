import { execFile } from 'node:child_process';
import { copyFile, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';

const root = join(import.meta.dirname, '../../..');
const run = async (cwd, command, ...args) => (await promisify(execFile)(command, args, { cwd })).stdout.trim();
const MODULES = ['batchwise', 'batchwise/telemetry', '@electric-sql/pglite'];

let scratch;
let tarball;
beforeAll(async () => {
  scratch = await mkdtemp(join(tmpdir(), 'batchwise-package-'));
  tarball = join(scratch, (await run(root, 'npm', 'pack', '--pack-destination', scratch)).split('\n').at(-1));
});
afterAll(() => rm(scratch, { recursive: true }));

test.each([
  ['a tarball', () => tarball],
  ['a git URL', () => `git+${pathToFileURL(root).href}`],
])('installed from %s with one command, it runs the job through import and require', async (_, source) => {
  const app = await mkdtemp(join(scratch, 'app-'));
  await writeFile(join(app, 'package.json'), '{}');
  await copyFile(join(import.meta.dirname, 'app.cjs'), join(app, 'app.cjs'));
  await run(app, 'npm', 'install', source(), '@electric-sql/pglite@0.6');

  const load = (how) => MODULES.map((name) => `${how}('${name}')`).join();
  await writeFile(join(app, 'main.cjs'), `require('./app.cjs')(${load('require')});`);
  await writeFile(join(app, 'main.mjs'), `import job from './app.cjs'; await job(${load('await import')});`);
  for (const main of ['main.cjs', 'main.mjs']) expect(await run(app, process.execPath, main)).toBe('20000 20000');

  const panels = "require('batchwise/monitoring/dashboard.json').panels.length > 0";
  expect(await run(app, process.execPath, '--print', panels)).toBe('true');
});

test('publint and attw find nothing', async () => {
  expect(await run(root, 'npx', 'publint', '--strict', tarball)).toContain('All good');
  await expect(run(root, 'npx', 'attw', tarball)).resolves.toContain('batchwise/telemetry');
});

test('npm start loads and counts the rows, and compares with a fixed size', async () => {
  const output = await run(root, 'npm', 'start', '--', '--rounds', '2', '--port', '0');
  expect(output.match(/[\d,]+ rows counted/g)).toHaveLength(2);
  expect(output).toMatch(/new best[^]*Batch size[^]*Ratio: +\d/);
});
