import { execFile, execFileSync, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chown, mkdtemp, rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import getPort from 'get-port';

export const HOST = '127.0.0.1';

const START_TIMEOUT_MS = 60_000;
const POLL_MS = 50;
const LOG_TAIL = 4000;

/** What a server has to itself. */
export interface Place {
  readonly port: number;
  readonly folder: string;
  /** Runs a command to its end, in the folder and as the server's user. */
  readonly run: (command: string, args: readonly string[]) => Promise<unknown>;
}

export interface ServerSpec {
  readonly command: string;
  readonly args: (place: Place) => readonly string[];
  /** Fills the folder, once, before the first start. */
  readonly prepare?: (place: Place) => Promise<unknown>;
  /** Rejects until the server takes requests. By default, until its port accepts a connection. */
  readonly ready?: (place: Place) => Promise<unknown>;
  /** Whom to run as when we are root, for servers that refuse to be. */
  readonly userWhenRoot?: string;
  /** @default 'SIGTERM' */
  readonly stopSignal?: NodeJS.Signals;
  readonly env?: NodeJS.ProcessEnv;
}

export interface Server {
  readonly host: string;
  readonly port: number;
  /** Ends the server and keeps its data, until `restart`. */
  readonly pause: () => Promise<void>;
  /** Ends the server with `signal` and starts it again, with the same port and data. */
  readonly restart: (signal?: NodeJS.Signals) => Promise<void>;
  /** Ends the server and removes its folder. */
  readonly stop: () => Promise<void>;
}

type End = (signal?: NodeJS.Signals) => Promise<void>;

export const freePort = (): Promise<number> => getPort({ host: HOST });

async function acceptsConnection({ port }: Place): Promise<void> {
  const socket = connect(port, HOST);
  await once(socket, 'connect');
  socket.destroy();
}

function ownerOf(user: string | undefined): { uid: number; gid: number } | undefined {
  if (user === undefined || process.getuid?.() !== 0) return undefined;
  const id = (flag: string): number => Number(execFileSync('id', [flag, user], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

async function launch(spec: ServerSpec, place: Place, options: SpawnOptions): Promise<End> {
  const { command, ready = acceptsConnection, stopSignal = 'SIGTERM' } = spec;
  const child = spawn(command, spec.args(place), { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  let log = '';
  for (const output of [child.stdout, child.stderr]) {
    output.on('data', (chunk: Buffer) => {
      log = (log + chunk.toString()).slice(-LOG_TAIL);
    });
  }
  await once(child, 'spawn');

  // A run that crashes must not leave its server behind.
  const abandon = (): boolean => child.kill(stopSignal);
  process.once('exit', abandon);
  const closed = once(child, 'close');
  const end: End = async (signal = stopSignal) => {
    process.off('exit', abandon);
    child.kill(signal);
    await closed;
  };

  const deadline = Date.now() + START_TIMEOUT_MS;
  for (;;) {
    try {
      await ready(place);
      return end;
    } catch (cause) {
      if (child.exitCode !== null || child.signalCode !== null || Date.now() > deadline) {
        await end();
        throw new Error(`${command} did not start:\n${log}`, { cause });
      }
      await sleep(POLL_MS);
    }
  }
}

/** Starts a server on a free port of 127.0.0.1, in a temporary folder, and resolves once it takes requests. */
export async function startServer(spec: ServerSpec): Promise<Server> {
  const owner = ownerOf(spec.userWhenRoot);
  const folder = await mkdtemp(join(tmpdir(), 'batchwise-server-'));
  const removeFolder = (): Promise<void> => rm(folder, { recursive: true, force: true });
  const options = { ...owner, cwd: folder, env: { ...process.env, ...spec.env } };
  const place: Place = {
    port: await freePort(),
    folder,
    run: (command, args) => promisify(execFile)(command, args, options),
  };

  let end: End;
  try {
    if (owner) await chown(folder, owner.uid, owner.gid);
    await spec.prepare?.(place);
    end = await launch(spec, place, options);
  } catch (error) {
    await removeFolder();
    throw error;
  }
  return {
    host: HOST,
    port: place.port,
    pause: () => end(),
    async restart(signal) {
      await end(signal);
      end = await launch(spec, place, options);
    },
    async stop() {
      await end();
      await removeFolder();
    },
  };
}
