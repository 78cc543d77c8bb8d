// Embeds texts through an API that limits tokens for each request and each second, and can refuse a single text.
//   npx tsx examples/rate-limited-api.ts
import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HttpError, instrument } from 'batchwise';
import { type Answer, countTokens, startEmbeddingApi, TOKENS_PER_REQUEST } from './stand-ins/embedding-api.ts';

const api = await startEmbeddingApi();

async function requestEmbeddings(texts: string[]): Promise<Answer[]> {
  const response = await fetch(api.url, { method: 'POST', body: JSON.stringify(texts) });
  const { ok, status, headers } = response;
  // The status and Retry-After tell the writer whether to wait, split or give up.
  if (!ok) throw new HttpError({ status, headers, body: await response.text() });
  return (await response.json()) as Answer[];
}

const embed = instrument(requestEmbeddings, {
  name: 'embeddings',
  // Asking twice changes nothing, so a throttled batch may be sent again.
  idempotent: true,
  weigh: countTokens,
  maxBatchWeight: TOKENS_PER_REQUEST,
  // One value for each text. An Error fails that text alone.
  itemResults: (answers) => answers.map((answer) => ('error' in answer ? new Error(answer.error) : answer.embedding)),
});
embed.on('retry', ({ size, kind, delayMs }) => console.log(`${size} texts ${kind}, waiting ${Math.round(delayMs)} ms`));

const texts = Array.from({ length: 600 }, (_, index) => `Text ${index}${' and more'.repeat(index % 20)}`);
texts[42] = '';

// Each caller asks for one text and gets its own answer, though the texts share requests.
const results = await Promise.all(
  texts.map((text) =>
    embed.add(text).then(
      (embedding) => ({ text, embedding }),
      (error: Error) => ({ text, error: error.message }),
    ),
  ),
);
api.stop();

const file = join(await mkdtemp(join(tmpdir(), 'batchwise-example-')), 'embeddings.json');
await writeFile(file, JSON.stringify(results));
console.log(embed.stats);
console.log(`Wrote ${results.length} results to ${file}`);
