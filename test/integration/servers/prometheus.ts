import { writeFile } from 'node:fs/promises';
import { stringify } from 'yaml';
import { HOST, type Server, startServer } from './process.ts';

export interface Series {
  readonly metric: Readonly<Record<string, string>>;
  /** A time in seconds, and the value as text. */
  readonly value: readonly [number, string];
}

export interface Prometheus extends Server {
  readonly url: string;
  /** Gives the `data` of an answer from the HTTP API, and rejects with the reason for a refusal. */
  readonly api: <Data>(path: string, parameters?: Record<string, string>) => Promise<Data>;
  readonly query: (expression: string) => Promise<Series[]>;
}

/** Scrapes each of `metricsUrls` as a process of the job `batchwise`, four times a second. */
export async function startPrometheus(metricsUrls: readonly string[], ruleFiles: string[] = []): Promise<Prometheus> {
  const targets = metricsUrls.map((url) => new URL(url).host);
  const config = {
    global: { scrape_interval: '250ms', evaluation_interval: '1s' },
    rule_files: ruleFiles,
    scrape_configs: [{ job_name: 'batchwise', static_configs: [{ targets }] }],
  };
  const server = await startServer({
    command: 'prometheus',
    prepare: ({ folder }) => writeFile(`${folder}/prometheus.yml`, stringify(config)),
    args: ({ port, folder }) => [
      `--web.listen-address=${HOST}:${port}`,
      `--config.file=${folder}/prometheus.yml`,
      `--storage.tsdb.path=${folder}/data`,
    ],
    ready: ({ port }) => request(`http://${HOST}:${port}`, 'query', { query: 'up' }),
  });
  const url = `http://${HOST}:${server.port}`;
  return {
    ...server,
    url,
    api: (path, parameters) => request(url, path, parameters),
    query: async (query) => (await request<{ result: Series[] }>(url, 'query', { query })).result,
  };
}

async function request<Data>(url: string, path: string, parameters: Record<string, string> = {}): Promise<Data> {
  const response = await fetch(`${url}/api/v1/${path}?${new URLSearchParams(parameters).toString()}`);
  if (!response.ok) throw new Error(`Prometheus refused ${JSON.stringify(parameters)}: ${await response.text()}`);
  return ((await response.json()) as { data: Data }).data;
}
