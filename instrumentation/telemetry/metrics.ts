import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { metrics } from '@opentelemetry/api';
import { getNumberFromEnv, getStringFromEnv } from '@opentelemetry/core';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import type { Resource } from '@opentelemetry/resources';
import { MeterProvider } from '@opentelemetry/sdk-metrics';
import { connectIdleReporters } from '../metrics/reporter.ts';
import type { PrometheusOptions } from './options.ts';
import { alreadyRegistered, type Cleanup } from './setup.ts';

/** Registers a meter provider, serves its metrics, and gives their URL. */
export async function startMetrics(
  options: PrometheusOptions,
  resource: Resource,
  cleanups: Cleanup[],
): Promise<string> {
  const {
    host = getStringFromEnv('OTEL_EXPORTER_PROMETHEUS_HOST') ?? '127.0.0.1',
    port = getNumberFromEnv('OTEL_EXPORTER_PROMETHEUS_PORT') ?? 9464,
  } = options;
  // The exporter's own server cannot take a free port.
  const exporter = new PrometheusExporter({ preventServerStart: true });
  const provider = new MeterProvider({ resource, readers: [exporter] });
  if (!metrics.setGlobalMeterProvider(provider)) throw alreadyRegistered('meter', 'prometheus');
  cleanups.push(() => {
    metrics.disable();
    return provider.shutdown();
  });

  const server = createServer((request, response) => {
    if (request.url?.split('?')[0] === '/metrics') exporter.getMetricsRequestHandler(request, response);
    else response.writeHead(404).end();
  });
  // Neither the server nor a scraper's open connection keeps the process alive.
  server.unref().on('connection', (socket) => socket.unref());
  await once(server.listen(port, host), 'listening').catch((cause: NodeJS.ErrnoException) => {
    const problem = cause.code === 'EADDRINUSE' ? 'the port is in use' : cause.message;
    const cure = 'Set prometheus.port to another port, or to 0 for a free one';
    throw new Error(`Cannot serve metrics on ${host}:${port}: ${problem}. ${cure}`, { cause });
  });
  cleanups.push(() => {
    server.close().closeAllConnections();
    return once(server, 'close');
  });

  connectIdleReporters();
  return `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/metrics`;
}
