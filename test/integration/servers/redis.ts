import { HOST, type Server, startServer } from './process.ts';

/** A Redis that keeps nothing on disk. */
export const startRedis = (): Promise<Server> =>
  startServer({
    command: 'redis-server',
    args: ({ port }) => ['--bind', HOST, '--port', String(port), '--save', ''],
  });
