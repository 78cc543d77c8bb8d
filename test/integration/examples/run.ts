import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Pool } from 'pg';
import { afterAll, onTestFinished, vi } from 'vitest';
import { startPostgres } from '../servers/postgres.ts';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

/** A folder that lasts as long as the test. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'batchwise-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Runs an example in a process of its own, with no launcher between, so that a signal reaches the example itself. */
export function startExample(name: string, args: string[] = [], env: NodeJS.ProcessEnv = {}) {
  const child = spawn(process.execPath, ['--import', 'tsx', `examples/${name}.ts`, ...args], {
    cwd: ROOT,
    env: { PATH: process.env.PATH, TMPDIR: tmpdir(), ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => (output[stream] += text));
  }
  const ended = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }));
  const kill = (signal: NodeJS.Signals) => {
    child.kill(signal);
    return ended;
  };
  onTestFinished(async () => {
    await kill('SIGKILL');
  });
  return { output, ended, kill };
}

/** Runs an example to its end, and throws unless it succeeds. */
export async function runExample(...how: Parameters<typeof startExample>) {
  const { code, stdout, stderr } = await startExample(...how).ended;
  if (code !== 0) throw new Error(`${how[0]} ended with code ${code}:\n${stderr}`);
  return stdout;
}

export const until = <T>(condition: () => T | Promise<T>) =>
  vi.waitUntil(condition, { timeout: 120_000, interval: 50 });

/** A PostgreSQL that lasts as long as the test file. */
export async function useDatabase() {
  const server = await startPostgres({ fsync: 'off' });
  const pool = new Pool(server.connection);
  // `end` resolves before its sockets close, so stopping the server can still reach one.
  pool.on('error', () => {});
  afterAll(async () => {
    await pool.end();
    await server.stop();
  });
  const rows = async (sql: string, values?: unknown[]) => (await pool.query(sql, values)).rows;
  const count = async (from: string): Promise<number> => (await rows(`SELECT count(*)::int FROM ${from}`))[0].count;
  return { env: { DATABASE_URL: server.url }, pool, rows, count };
}
