import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { type BatchWriting, dynamoDbWriter } from '../../../examples/recipes/dynamodb-batch-write.ts';
import { type BulkClient, elasticsearchWriter } from '../../../examples/recipes/elasticsearch-bulk.ts';
import { type Inserting, supabaseWriter } from '../../../examples/recipes/supabase-insert.ts';

// Each mock answers in the shape that its service documents.

interface Item {
  id: string;
}

const items: Item[] = Array.from({ length: 200 }, (_, index) => ({ id: String(index) }));
const idsExcept = (bad?: string) => items.map(({ id }) => id).filter((id) => id !== bad);
const inOrder = (ids: string[]) => ids.toSorted((a, b) => Number(a) - Number(b));

let stored: string[];
let dead: Item[];
const deadLetter = (failed: Item[]) => void dead.push(...failed);

beforeEach(() => {
  [stored, dead] = [[], []];
  vi.useFakeTimers().setTimerTickMode('nextTimerAsync');
});
afterEach(() => void vi.useRealTimers());

describe('Elasticsearch bulk', () => {
  it('resends only the rejected documents, and dead-letters the one that cannot be mapped', async () => {
    const rejectedOnce = new Set(['3', '150']);
    function index({ id }: Item) {
      if (id === '7') return { status: 400, error: { type: 'document_parsing_exception', reason: 'failed to parse' } };
      if (rejectedOnce.delete(id)) return { status: 429, error: { type: 'es_rejected_execution_exception' } };
      stored.push(id);
      return { status: 201, result: 'created' };
    }
    const client: BulkClient = {
      bulk: async ({ operations }) => ({
        items: operations.filter((_, line) => line % 2 === 1).map((document) => ({ index: index(document as Item) })),
      }),
    };

    const results = await elasticsearchWriter(client, 'logs', { deadLetter })(items);

    expect(inOrder(stored)).toEqual(idsExcept('7'));
    expect(dead).toEqual([{ id: '7' }]);
    expect([results[3], results[7]]).toMatchObject(['created', { type: 'document_parsing_exception' }]);
  });
});

describe("DynamoDB's UnprocessedItems", () => {
  const refusal = (message: string) => Object.assign(new Error(message), { name: 'ValidationException' });

  /** A table with capacity for 20 items a call, where the item `oversized` fails its whole batch. */
  const table = (oversized?: string): BatchWriting<Item> => ({
    async batchWrite({ RequestItems: { users = [] } }) {
      expect(users.length).toBeLessThanOrEqual(25);
      const ids = users.map(({ PutRequest }) => PutRequest.Item.id);
      if (ids.some((id) => id === oversized)) throw refusal('Item size has exceeded the maximum allowed size');
      stored.push(...ids.slice(0, 20));
      const left = structuredClone(users.slice(20)).reverse();
      return { UnprocessedItems: left.length > 0 ? { users: left } : undefined };
    },
  });

  it('resends exactly the items that were left unprocessed', async () => {
    const write = dynamoDbWriter(table(), 'users', { initialBatchSize: 25 });

    expect(await write(items)).toEqual(idsExcept());
    expect(inOrder(stored)).toEqual(idsExcept());
    expect(write.stats.retries).toBeGreaterThan(0);
  });

  it('isolates an item that is too large for the table', async () => {
    await dynamoDbWriter(table('42'), 'users', { deadLetter })(items);

    expect(dead).toEqual([{ id: '42' }]);
    expect(inOrder(stored)).toEqual(idsExcept('42'));
  });
});

describe("Supabase's { error }", () => {
  type Refusal = { status: number; error: { message: string; code?: string; details?: string } };

  const project = (refuse: (rows: Item[]) => Refusal | false): Inserting<Item> => ({
    from: () => ({
      async insert(rows) {
        const refusal = refuse(rows);
        if (!refusal) stored.push(...rows.map(({ id }) => id));
        return refusal || { status: 201, error: null };
      },
    }),
  });

  it('isolates the row that breaks a constraint', async () => {
    const duplicate = { status: 409, error: { code: '23505', message: 'duplicate key value' } };
    const client = project((rows) => rows.some(({ id }) => id === '42') && duplicate);

    await supabaseWriter(client, 'users', { deadLetter })(items);

    expect(dead).toEqual([{ id: '42' }]);
    expect(stored).toEqual(idsExcept('42'));
  });

  it("splits a batch that a gateway's 413 refuses, though the error has no code", async () => {
    const client = project((rows) => rows.length > 30 && { status: 413, error: { message: '<html>Too large</html>' } });

    await supabaseWriter(client, 'users', { initialBatchSize: 200 })(items);

    expect(stored).toEqual(idsExcept());
  });

  it('reports a failed fetch as uncertain, and does not resend', async () => {
    const refuse = vi.fn(() => ({ status: 0, error: { message: 'TypeError: fetch failed', code: '', details: '' } }));

    const writing = supabaseWriter(project(refuse), 'users', { batchSize: 200 })(items);

    await expect(writing).rejects.toMatchObject({ kind: 'uncertain', uncertain: items });
    expect(refuse).toHaveBeenCalledOnce();
  });
});
