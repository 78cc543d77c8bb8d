import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { stringify } from 'yaml';

export const ALERTS = fileURLToPath(new URL('../../../instrumentation/monitoring/alerts.yml', import.meta.url));

/** What a metric in seconds gains in its name, on each way into Prometheus. */
export const ROUTES = [
  { route: 'scraped', seconds: '' },
  { route: 'sent by OTLP', seconds: '_seconds' },
];

export function expectPromtoolToPass(args: string[], input?: string) {
  const { error, status, stdout, stderr } = spawnSync('promtool', args, { input, encoding: 'utf8' });
  if (error) throw error;
  expect(status, stdout + stderr).toBe(0);
}

/** Series of one writer in one process, from `{ 'metric{labels}': values }` in promtool's notation, a minute apart. */
export const seriesOf = (name: string, instance: string, metrics: Record<string, string>) =>
  Object.entries(metrics).map(([selector, values]) => {
    const [metric, labels = '}'] = selector.split('{');
    return {
      series: `batchwise_${metric}{job="app",instance="${instance}",batchwise_name="${name}",${labels}`,
      values,
    };
  });

export function expectRuleTestToPass(test: object) {
  const folder = mkdtempSync(join(tmpdir(), 'batchwise-rules-'));
  try {
    const file = join(folder, 'test.yml');
    writeFileSync(file, stringify({ rule_files: [ALERTS], tests: [{ interval: '1m', ...test }] }));
    expectPromtoolToPass(['test', 'rules', file]);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
