import { type Config, instrument, type Writer } from 'batchwise';

export interface Hash {
  readonly key: string;
  readonly fields: Readonly<Record<string, string>>;
}

type Replies = [error: Error | null, reply: unknown][] | null;

/** The part of an ioredis client that this needs. */
export interface Pipelining {
  pipeline(commands: unknown[][]): { exec(): Promise<Replies> };
}

/** A pipeline resolves even when its commands fail, with an `[error, reply]` pair for each. */
export function redisHashWriter(
  redis: Pipelining,
  config: Config<Hash> = {},
): Writer<Hash, number | Error, [], number> {
  return instrument((hashes: Hash[]) => redis.pipeline(hashes.map(({ key, fields }) => ['hset', key, fields])).exec(), {
    name: 'redis-hashes',
    // A pipeline is not atomic, but HSET can be repeated. INCR and LPUSH cannot: they take neither declaration.
    idempotent: true,
    itemResults: (replies) => (replies ?? []).map(([error, fieldsAdded]) => error ?? Number(fieldsAdded)),
    ...config,
  });
}
