import { connect } from '@nats-io/transport-node';
import { Pool } from 'pg';

export const STREAM = 'READINGS';
export const SUBJECT = 'readings';
/** All workers pull from this one consumer, so each message goes to one of them at a time. */
export const CONSUMER = 'to-postgres';

const { DATABASE_URL, NATS_URL } = process.env;
if (!DATABASE_URL) throw new Error('Set DATABASE_URL, such as postgres://postgres@127.0.0.1/postgres');
if (!NATS_URL) throw new Error('Set NATS_URL to a server with JetStream, such as nats://127.0.0.1:4222');

export const nats = await connect({ servers: NATS_URL, maxReconnectAttempts: -1 });
export const pool = new Pool({ connectionString: DATABASE_URL, allowExitOnIdle: true });
pool.on('error', ({ message }) => console.error(`An idle connection was lost: ${message}`));
