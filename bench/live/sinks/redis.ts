import { Redis } from 'ioredis';
import { startRedis } from '../../../test/integration/servers/redis.ts';
import { order } from '../rows.ts';
import type { Store } from './sink.ts';

/** A table is one of the server's numbered databases. */
export async function redisStore(): Promise<Store> {
  const { host, port, stop } = await startRedis();
  const clients: Redis[] = [];
  const disconnect = (): void => clients.splice(0).forEach((client) => client.disconnect());
  return {
    async create(db) {
      const client = new Redis({ host, port, db });
      clients.push(client);
      await client.ping();
      return {
        async write(ids) {
          const pipeline = client.pipeline();
          for (const id of ids) pipeline.hset(`order:${id}`, order(id));
          for (const [error] of (await pipeline.exec()) ?? []) if (error) throw error;
        },
        count: () => client.dbsize(),
      };
    },
    async clear() {
      await clients[0]?.flushall('SYNC');
      disconnect();
    },
    stop() {
      disconnect();
      return stop();
    },
  };
}
