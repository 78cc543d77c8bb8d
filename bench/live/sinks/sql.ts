import { type Order, order, profile } from '../rows.ts';
import type { Store } from './sink.ts';

export type Query = (text: string, values?: unknown[]) => Promise<{ rows: unknown[] }>;

/** One way to write one kind of row to PostgreSQL. */
export interface Statements {
  readonly create: (table: string) => string[];
  readonly write: (table: string, ids: number[]) => [text: string, values: unknown[]];
  /** An aggregate that gives the number of rows written. */
  readonly count: string;
}

const ORDER_COLUMNS = Object.entries({
  account: 'int',
  cents: 'int',
  paid: 'boolean',
  status: 'text',
  email: 'text',
  placed: 'timestamptz',
  note: 'text',
}) as [keyof Order, string][];

const orders: Omit<Statements, 'write'> = {
  create: (table) => [`create table ${table} (id int primary key, ${ORDER_COLUMNS.map((c) => c.join(' ')).join()})`],
  count: 'count(*)',
};

function bind(rows: unknown[][]): [tuples: string, values: unknown[]] {
  const values: unknown[] = [];
  const tuples = rows.map((row) => `(${row.map((value) => `$${values.push(value)}`).join()})`);
  return [tuples.join(), values];
}

export const insertValues: Statements = {
  ...orders,
  write(table, ids) {
    const [tuples, values] = bind(ids.map((id) => [id, ...Object.values(order(id))]));
    return [`insert into ${table} values ${tuples}`, values];
  },
};

const ORDER_ARRAYS = ORDER_COLUMNS.map(([, type], index) => `$${index + 2}::${type}[]`).join();

export const insertUnnest: Statements = {
  ...orders,
  write: (table, ids) => [
    `insert into ${table} select * from unnest($1::int[], ${ORDER_ARRAYS})`,
    [ids, ...ORDER_COLUMNS.map(([name]) => ids.map((id) => order(id)[name]))],
  ],
};

/** Keys -1 to minus this exist before a job. There are enough that no batch under the parameter limit has one twice. */
const EXISTING_PROFILES = 12_000;

/** Every second row updates an existing one. */
const profileKey = (id: number): number => (id % 2 ? -1 - ((id >> 1) % EXISTING_PROFILES) : id);

export const upsertWide: Statements = {
  create: (table) => [
    `create table ${table} (id int primary key, name text, body jsonb, writes int default 1)`,
    `insert into ${table} select -n, '', '[]', 0 from generate_series(1, ${EXISTING_PROFILES}) n`,
  ],
  write(table, ids) {
    const [tuples, values] = bind(ids.map((id) => [profileKey(id), profile(id).name, profile(id).body]));
    const update = 'name = excluded.name, body = excluded.body, writes = old.writes + 1';
    return [
      `insert into ${table} as old (id, name, body) values ${tuples} on conflict (id) do update set ${update}`,
      values,
    ];
  },
  count: 'sum(writes)',
};

/** Batches go through `send`, and everything that is not timed through `query`. */
export function sqlTables(statements: Statements, query: Query, send: Query): Omit<Store, 'stop'> {
  const tables: string[] = [];
  return {
    async create(slot) {
      const table = `rows_${slot}`;
      tables.push(table);
      for (const text of statements.create(table)) await query(text);
      return {
        write: (ids) => send(...statements.write(table, ids)),
        async count() {
          const { rows } = await query(`select ${statements.count}::int as written from ${table}`);
          return (rows[0] as { written: number }).written;
        },
      };
    },
    async clear() {
      await query(`drop table ${tables.splice(0).join()}`);
      await query('checkpoint');
    },
  };
}
