import { readdirSync } from 'node:fs';
import { HOST, type Server, startServer } from './process.ts';

/** Debian and Ubuntu keep the server's programs off the PATH, in a folder for each version. */
const VERSIONS = '/usr/lib/postgresql';

export interface Postgres extends Server {
  /** Options for a client or a pool of pg. */
  readonly connection: { host: string; port: number; user: string; database: string };
  readonly url: string;
}

/** `settings` are those of postgresql.conf. `restart('SIGQUIT')` is a crash, followed by recovery. */
export async function startPostgres(settings: Readonly<Record<string, string | number>> = {}): Promise<Postgres> {
  const bin = `${VERSIONS}/${Math.max(...readdirSync(VERSIONS).map(Number))}/bin`;
  const server = await startServer({
    command: `${bin}/postgres`,
    userWhenRoot: 'postgres',
    // SIGTERM would wait for every client to leave.
    stopSignal: 'SIGINT',
    prepare: ({ run, folder }) =>
      run(`${bin}/initdb`, ['-D', folder, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync']),
    args: ({ port, folder }) =>
      Object.entries({ listen_addresses: HOST, port, unix_socket_directories: '', ...settings })
        .map(([name, value]) => `--${name}=${value}`)
        .concat('-D', folder),
    ready: ({ run, port }) => run(`${bin}/pg_isready`, ['-h', HOST, '-p', String(port), '-U', 'postgres']),
  });
  return {
    ...server,
    connection: { host: HOST, port: server.port, user: 'postgres', database: 'postgres' },
    url: `postgres://postgres@${HOST}:${server.port}/postgres`,
  };
}
