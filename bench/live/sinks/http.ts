import { HOST } from '../../../test/integration/servers/process.ts';
import { order } from '../rows.ts';
import { startRemote } from './remote.ts';
import type { Store } from './sink.ts';

export async function httpStore(latencyMs: number): Promise<Store> {
  const { port, stop } = await startRemote({ kind: 'bulk', latencyMs });
  const origin = `http://${HOST}:${port}`;
  return {
    create: async (slot) => ({
      write: (ids) => fetch(`${origin}/${slot}`, { method: 'POST', body: JSON.stringify(ids.map(order)) }),
      count: async () => Number(await (await fetch(`${origin}/${slot}`)).text()),
    }),
    clear: () => fetch(origin, { method: 'DELETE' }),
    stop,
  };
}
