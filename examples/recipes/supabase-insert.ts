import { type Config, instrument, type Writer } from 'batchwise';

interface InsertAnswer {
  readonly error: { readonly message: string } | null;
  readonly status: number;
}

/** The part of a Supabase client that this needs. */
export interface Inserting<T> {
  from(table: string): { insert(rows: T[]): PromiseLike<InsertAnswer> };
}

/** Supabase resolves with `{ error }`, even when the network fails. Unless it is thrown, the batch counts as written. */
export function supabaseWriter<T>(client: Inserting<T>, table: string, config: Config<T> = {}): Writer<T, void> {
  return instrument(
    async (rows: T[]): Promise<void> => {
      const { error, status } = await client.from(table).insert(rows);
      // `throwOnError()` drops the status, which is all there is when a gateway answers 413, 429 or 504.
      if (error) throw Object.assign(new Error(error.message), error, { status });
    },
    // PostgREST runs each request in a transaction of its own.
    { name: table, atomicBatches: true, ...config },
  );
}
