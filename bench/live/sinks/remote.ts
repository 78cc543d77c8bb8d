import { fork } from 'node:child_process';
import { once } from 'node:events';

export type Service =
  | { readonly kind: 'proxy'; readonly latencyMs: number; readonly targetPort: number }
  | { readonly kind: 'bulk'; readonly latencyMs: number };

/** Runs a service in a process of its own, so that it does not share the event loop that is being timed. */
export async function startRemote(service: Service): Promise<{ port: number; stop: () => Promise<unknown> }> {
  const child = fork(new URL('./remote-process.ts', import.meta.url), [JSON.stringify(service)]);
  const exited = once(child, 'exit');
  const port = await new Promise<number>((resolve, reject) => {
    child.once('message', resolve);
    exited.then(() => reject(new Error(`The ${service.kind} process did not start`)), reject);
  });
  return {
    port,
    stop() {
      child.kill();
      return exited;
    },
  };
}
