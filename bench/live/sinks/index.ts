import { httpStore } from './http.ts';
import { pgliteStore } from './pglite.ts';
import { postgresStore } from './postgres.ts';
import { redisStore } from './redis.ts';
import type { Sink } from './sink.ts';
import { insertUnnest, insertValues, upsertWide } from './sql.ts';

const atomic = { declaration: { atomicBatches: true }, largestSwept: 100_000 } as const;

export const SINKS: Readonly<Record<string, Sink>> = {
  'pg-values': {
    ...atomic,
    title: 'PostgreSQL, bind parameters',
    // A statement takes 65,535 parameters, and a row has eight.
    largestSwept: 8191,
    start: () => postgresStore(insertValues),
  },
  'pg-unnest': { ...atomic, title: 'PostgreSQL, unnest', start: () => postgresStore(insertUnnest) },
  'pg-latency': {
    ...atomic,
    title: 'PostgreSQL, 10 ms away',
    concurrent: true,
    start: () => postgresStore(insertUnnest, 10),
  },
  'pg-upsert': {
    ...atomic,
    title: 'PostgreSQL, wide upserts',

    largestSwept: 5000,
    start: () => postgresStore(upsertWide),
  },
  redis: {
    title: 'Redis pipeline',
    slowsAsItFills: true,
    declaration: { idempotent: true },

    largestSwept: 20_000,
    start: redisStore,
  },
  pglite: { ...atomic, title: 'PGlite, embedded', largestSwept: 50_000, start: pgliteStore },
  http: { ...atomic, title: 'HTTP, 20 ms away', start: () => httpStore(20) },
};
