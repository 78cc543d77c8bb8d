import { userInfo } from 'node:os';
import { createConnection } from 'mysql2/promise';
import { HOST, type Server, startServer } from './process.ts';

export interface MariaDb extends Server {
  /** Options for a connection or a pool of mysql2. */
  readonly connection: { host: string; port: number; user: string; database: string };
}

/** `settings` are the server's options, such as `{ max_allowed_packet: '1M' }`. */
export async function startMariaDb(settings: Readonly<Record<string, string | number>> = {}): Promise<MariaDb> {
  const common = (folder: string): string[] => ['--no-defaults', `--datadir=${folder}/data`];
  const server = await startServer({
    command: '/usr/sbin/mariadbd',
    prepare: ({ run, folder }) =>
      run('mariadb-install-db', [...common(folder), '--auth-root-authentication-method=normal']),
    args: ({ port, folder }) => [
      ...common(folder),
      `--user=${userInfo().username}`,
      `--bind-address=${HOST}`,
      `--port=${port}`,
      `--socket=${folder}/socket`,
      ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`),
    ],
    ready: async ({ port }) => (await createConnection({ host: HOST, port, user: 'root' })).end(),
  });
  return { ...server, connection: { host: HOST, port: server.port, user: 'root', database: 'test' } };
}
