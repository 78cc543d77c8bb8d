import { type Config, instrument, type Writer } from 'batchwise';

/** An item of a table whose whole key is `id`. */
export interface Keyed {
  readonly id: string;
}

type Requests = Record<string, { PutRequest?: { Item: Partial<Keyed> | undefined } }[]>;

interface BatchAnswer {
  readonly UnprocessedItems?: Requests;
}

/** The part of a `DynamoDBDocument` that this needs. */
export interface BatchWriting<T> {
  batchWrite(input: { RequestItems: Record<string, { PutRequest: { Item: T } }[]> }): Promise<BatchAnswer>;
}

const MAX_ITEMS_PER_CALL = 25;

/** DynamoDB's own name for throttling, so that the item is sent again after a backoff. */
const unprocessed = (): Error => Object.assign(new Error('left unprocessed'), { name: 'ThrottlingException' });

/** BatchWriteItem resolves with the items that it had no capacity for: as copies, and in any order. */
export function dynamoDbWriter<T extends Keyed>(
  client: BatchWriting<T>,
  table: string,
  config: Config<T> = {},
): Writer<T, string | Error, [], string> {
  return instrument(
    (items: T[]) => client.batchWrite({ RequestItems: { [table]: items.map((Item) => ({ PutRequest: { Item } })) } }),
    {
      name: table,
      idempotent: true,
      maxBatchSize: MAX_ITEMS_PER_CALL,
      itemResults({ UnprocessedItems }, items) {
        const left = new Set(UnprocessedItems?.[table]?.map(({ PutRequest }) => PutRequest?.Item?.id));
        return items.map(({ id }) => (left.has(id) ? unprocessed() : id));
      },
      ...config,
    },
  );
}
