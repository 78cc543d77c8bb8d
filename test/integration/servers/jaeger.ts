import { freePort, HOST, type Server, startServer } from './process.ts';

export interface JaegerSpan {
  readonly spanID: string;
  readonly operationName: string;
  /** In microseconds. */
  readonly startTime: number;
  readonly references: readonly { readonly refType: string; readonly spanID: string }[];
  readonly tags: readonly { readonly key: string; readonly value: unknown }[];
}

export interface JaegerTrace {
  readonly traceID: string;
  readonly spans: readonly JaegerSpan[];
}

export interface Jaeger extends Server {
  /** Of its pages and its API. */
  readonly url: string;
  /** Where to send spans. The Jaeger that conda-forge builds is older than OTLP. */
  readonly zipkinUrl: string;
  /** The traces that hold a span of this name. */
  readonly traces: (service: string, operation: string) => Promise<JaegerTrace[]>;
}

/** Unless it is told otherwise, each of these listens on a fixed port of every interface. */
const OTHER_LISTENERS = [
  'admin.http.host-port',
  'collector.http-server.host-port',
  'http-server.host-port',
  'processor.jaeger-binary.server-host-port',
  'processor.jaeger-compact.server-host-port',
  'processor.zipkin-compact.server-host-port',
  'query.grpc-server.host-port',
];

const freeAddress = async (): Promise<string> => `${HOST}:${await freePort()}`;

export const tagsOf = ({ tags }: JaegerSpan): Record<string, unknown> =>
  Object.fromEntries(tags.map(({ key, value }) => [key, value]));

export async function startJaeger(): Promise<Jaeger> {
  const [zipkin, collector] = [await freeAddress(), await freeAddress()];
  const others = await Promise.all(OTHER_LISTENERS.map(async (flag) => `--${flag}=${await freeAddress()}`));
  const server = await startServer({
    command: 'jaeger-all-in-one',
    // Or else it traces itself.
    env: { JAEGER_DISABLED: 'true' },
    args: ({ port }) => [
      `--query.http-server.host-port=${HOST}:${port}`,
      `--collector.zipkin.host-port=${zipkin}`,
      `--collector.grpc-server.host-port=${collector}`,
      `--reporter.grpc.host-port=${collector}`,
      ...others,
    ],
  });
  const url = `http://${HOST}:${server.port}`;
  return {
    ...server,
    url,
    zipkinUrl: `http://${zipkin}/api/v2/spans`,
    async traces(service, operation) {
      const response = await fetch(`${url}/api/traces?${new URLSearchParams({ service, operation }).toString()}`);
      if (!response.ok) throw new Error(`Jaeger refused a search for ${operation}: ${await response.text()}`);
      return ((await response.json()) as { data: JaegerTrace[] }).data;
    },
  };
}
