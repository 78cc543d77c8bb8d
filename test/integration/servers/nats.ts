import { connect } from '@nats-io/transport-node';
import { HOST, type Server, startServer } from './process.ts';

export interface Nats extends Server {
  readonly url: string;
}

/** A NATS server with JetStream. */
export async function startNats(): Promise<Nats> {
  const server = await startServer({
    command: 'nats-server',
    // Debian puts it where only root's PATH looks.
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    args: ({ port, folder }) => ['--addr', HOST, '--port', String(port), '--jetstream', '--store_dir', folder],
    ready: async ({ port }) => (await connect({ servers: `${HOST}:${port}` })).close(),
  });
  return { ...server, url: `nats://${HOST}:${server.port}` };
}
