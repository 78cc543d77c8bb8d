import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test("item, argument and result types are inferred from the function's own annotation", () => {
  const { status, stdout } = spawnSync('npx', ['tsc', '-p', import.meta.dirname], { encoding: 'utf8' });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});
