import { setTimeout as sleep } from 'node:timers/promises';
import { startHttp } from '../../../test/integration/servers/http.ts';
import { startProxy } from '../../../test/integration/servers/proxy.ts';
import type { Service } from './remote.ts';

/** POST parses an array of rows, counts them under its path and answers late. GET gives a count, DELETE clears all. */
async function startBulkEndpoint(latencyMs: number): Promise<number> {
  const counts = new Map<string | undefined, number>();
  const { url } = await startHttp(async (request, response) => {
    const count = counts.get(request.url) ?? 0;
    if (request.method === 'GET') return response.end(String(count));
    if (request.method === 'DELETE') counts.clear();
    else {
      const rows = JSON.parse(Buffer.concat(await request.toArray()).toString()) as unknown[];
      counts.set(request.url, (counts.get(request.url) ?? 0) + rows.length);
      await sleep(latencyMs);
    }
    return response.writeHead(204).end();
  });
  return Number(new URL(url).port);
}

const service = JSON.parse(process.argv[2]!) as Service;
process.once('disconnect', () => process.exit());
process.send!(
  service.kind === 'bulk'
    ? await startBulkEndpoint(service.latencyMs)
    : (await startProxy(service.targetPort, service)).port,
);
