import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { expectPromtoolToPass } from './promtool.ts';

interface Service {
  ports: { host_ip: string; target: number }[];
  volumes?: { source: string; target: string }[];
  extra_hosts?: string[];
}

const file = (name) => fileURLToPath(new URL(`../../../examples/monitoring/${name}`, import.meta.url));
const read = (name) => parse(readFileSync(file(name), 'utf8'));

const services: Record<'prometheus' | 'jaeger' | 'grafana', Service> = JSON.parse(
  execFileSync('docker-compose', ['--file', file('compose.yml'), 'config', '--format', 'json'], { encoding: 'utf8' }),
).services;

test('the stack publishes its ports to this machine only, and mounts files that exist', () => {
  for (const { ports, volumes = [] } of Object.values(services)) {
    for (const port of ports) expect(port.host_ip).toBe('127.0.0.1');
    for (const { source } of volumes) expect(existsSync(source), source).toBe(true);
  }
});

test('promtool accepts the configuration of Prometheus, whose target is the host', () => {
  expectPromtoolToPass(['check', 'config', file('prometheus.yml')]);
  const [host] = read('prometheus.yml').scrape_configs[0].static_configs[0].targets[0].split(':');
  expect(services.prometheus.extra_hosts).toEqual([`${host}=host-gateway`]);
});

test("Grafana is given the shipped dashboard, and Prometheus's address and scrape interval", () => {
  const { path } = read('grafana/dashboards.yml').providers[0].options;
  const mount = services.grafana.volumes?.find(({ target }) => target === path);
  expect(existsSync(`${mount?.source}/dashboard.json`)).toBe(true);
  expect(read('grafana/datasources.yml').datasources[0]).toMatchObject({
    url: `http://prometheus:${services.prometheus.ports[0]?.target}`,
    jsonData: { timeInterval: read('prometheus.yml').global.scrape_interval },
  });
});
