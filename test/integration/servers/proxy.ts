import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { HOST } from './process.ts';

export interface TcpProxy {
  readonly host: string;
  readonly port: number;
  /** How long each answer is held back, and so what a round trip gains. It can be changed at any time. */
  latencyMs: number;
  /** Resets every open connection. New ones are still accepted. */
  readonly cut: () => void;
  /** Resets the connection of the next answer that holds `text`: the server has acted, and its client never hears. */
  readonly loseAnswer: (text: string) => void;
  readonly stop: () => Promise<void>;
}

/** Stands between clients and the server on `targetPort` of 127.0.0.1, as a slow or unreliable network would. */
export async function startProxy(targetPort: number, { latencyMs = 0 } = {}): Promise<TcpProxy> {
  const clients = new Set<Socket>();
  let answerToLose: string | undefined;

  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: HOST, port: targetPort, noDelay: true });
    clients.add(client);

    // One chain keeps the answers in order when the latency changes.
    let delivered: Promise<unknown> = Promise.resolve();
    const deliver = (action: () => unknown): void => {
      const due = proxy.latencyMs > 0 ? new Promise((resolve) => setTimeout(resolve, proxy.latencyMs)) : undefined;
      delivered = Promise.all([delivered, due]).then(action);
    };

    client.pipe(server);
    server.on('data', (answer: Buffer) => {
      if (answerToLose === undefined || !answer.includes(answerToLose)) return deliver(() => client.write(answer));
      answerToLose = undefined;
      client.resetAndDestroy();
    });
    server.on('close', () => deliver(() => client.destroySoon()));
    client.on('close', () => {
      clients.delete(client);
      server.destroy();
    });
    // Each error is followed by 'close', which passes it on.
    for (const socket of [client, server]) socket.on('error', () => {});
  });
  await once(listener.listen(0, HOST), 'listening');

  const proxy: TcpProxy = {
    host: HOST,
    port: (listener.address() as AddressInfo).port,
    latencyMs,
    cut() {
      for (const client of clients) client.resetAndDestroy();
    },
    loseAnswer(text) {
      answerToLose = text;
    },
    async stop() {
      for (const client of clients) client.destroy();
      await once(listener.close(), 'close');
    },
  };
  return proxy;
}
