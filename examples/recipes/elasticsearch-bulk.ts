import { type Config, instrument, type Writer } from 'batchwise';

export interface Document {
  readonly id: string;
}

interface ItemAnswer {
  readonly status: number;
  readonly result?: string;
  readonly error?: { readonly type: string; readonly reason?: string | null };
}

interface BulkAnswer {
  readonly items: readonly { readonly index?: ItemAnswer }[];
}

/** The part of an Elasticsearch client that this needs. */
export interface BulkClient {
  bulk(request: { operations: object[] }): Promise<BulkAnswer>;
}

function resultOf(answer: ItemAnswer | undefined): string | Error {
  if (answer?.result) return answer.result;
  // The classifier goes by `type`, then by `status`: a mapping error is a bad item, and 429 is sent again.
  return Object.assign(new Error(answer?.error?.reason ?? 'not indexed'), {
    type: answer?.error?.type,
    status: answer?.status,
  });
}

/** The bulk API answers 200 when documents fail, with one entry for each operation, in order. */
export function elasticsearchWriter<T extends Document>(
  client: BulkClient,
  index: string,
  config: Config<T> = {},
): Writer<T, string | Error, [], string> {
  const operationsOf = (document: T): object[] => [{ index: { _index: index, _id: document.id } }, document];
  return instrument((documents: T[]) => client.bulk({ operations: documents.flatMap(operationsOf) }), {
    name: index,
    // True because each document brings its own id. With generated ids, a second try would add a copy.
    idempotent: true,
    itemResults: ({ items }) => items.map((item) => resultOf(item.index)),
    ...config,
  });
}
