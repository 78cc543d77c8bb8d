import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export type Answer = { readonly embedding: number[] } | { readonly error: string };

export const TOKENS_PER_REQUEST = 2000;
const TOKENS_PER_SECOND = 5000;

export const countTokens = (text: string): number => Math.ceil(text.length / 4);

/** Stands in for a paid API. Its embedding of a text is the text's length and its count of words. */
export async function startEmbeddingApi(): Promise<{ url: string; stop: () => void }> {
  let allowance = { tokens: 0, until: 0 };

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const texts = (await json(request)) as string[];
    const tokens = texts.reduce((sum, text) => sum + countTokens(text), 0);
    if (tokens > TOKENS_PER_REQUEST) return response.writeHead(400).end();
    if (Date.now() >= allowance.until) allowance = { tokens: TOKENS_PER_SECOND, until: Date.now() + 1000 };
    if (tokens > allowance.tokens) return response.writeHead(429, { 'retry-after': '1' }).end();
    allowance.tokens -= tokens;
    const embed = (text: string): Answer =>
      text ? { embedding: [text.length, text.split(' ').length] } : { error: 'The text is empty' };
    return response.end(JSON.stringify(texts.map(embed)));
  }

  const server = createServer((request, response) => {
    answer(request, response).catch(() => response.writeHead(400).end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop: () => server.close() };
}
