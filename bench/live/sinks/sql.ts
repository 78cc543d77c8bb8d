import { EXISTING_PROFILES, type Order, type Profile } from '../rows.ts';
import type { Store } from './sink.ts';

export type Query = (text: string, values?: unknown[]) => Promise<{ rows: unknown[] }>;

/** One way to write one kind of row to PostgreSQL. */
export interface Statements<Row> {
  readonly create: (table: string) => string[];
  readonly write: (table: string, rows: Row[]) => [text: string, values: unknown[]];
  /** An aggregate that gives the number of rows written. */
  readonly count: string;
}

const ORDER_COLUMNS = Object.entries({
  id: 'int',
  account: 'int',
  cents: 'int',
  paid: 'boolean',
  status: 'text',
  email: 'text',
  placed: 'timestamptz',
  note: 'text',
}) as [keyof Order, string][];

const orders: Omit<Statements<Order>, 'write'> = {
  create: (table) => [`create table ${table} (${ORDER_COLUMNS.map((c) => c.join(' ')).join()}, primary key (id))`],
  count: 'count(*)',
};

function bind<Row>(rows: Row[], columns: (keyof Row)[]): [tuples: string, values: unknown[]] {
  const values: unknown[] = [];
  const tuples = rows.map((row) => `(${columns.map((column) => `$${values.push(row[column])}`).join()})`);
  return [tuples.join(), values];
}

export const insertValues: Statements<Order> = {
  ...orders,
  write(table, rows) {
    const columns = ORDER_COLUMNS.map(([name]) => name);
    const [tuples, values] = bind(rows, columns);
    return [`insert into ${table} values ${tuples}`, values];
  },
};

export const insertUnnest: Statements<Order> = {
  ...orders,
  write: (table, rows) => [
    `insert into ${table} select * from unnest(${ORDER_COLUMNS.map(([, type], at) => `$${at + 1}::${type}[]`).join()})`,
    ORDER_COLUMNS.map(([name]) => rows.map((row) => row[name])),
  ],
};

export const upsertWide: Statements<Profile> = {
  create: (table) => [
    `create table ${table} (id int primary key, name text, body jsonb, writes int default 1)`,
    `insert into ${table} select -n, '', '[]', 0 from generate_series(1, ${EXISTING_PROFILES}) n`,
  ],
  write(table, rows) {
    const [tuples, values] = bind(rows, ['id', 'name', 'body']);
    const update = 'name = excluded.name, body = excluded.body, writes = old.writes + 1';
    return [
      `insert into ${table} as old (id, name, body) values ${tuples} on conflict (id) do update set ${update}`,
      values,
    ];
  },
  count: 'sum(writes)',
};

/** Batches go through `send`, and everything that is not timed through `query`. */
export function sqlTables<Row>(statements: Statements<Row>, query: Query, send: Query): Omit<Store<Row>, 'stop'> {
  const tables: string[] = [];
  return {
    async create(slot) {
      const table = `rows_${slot}`;
      tables.push(table);
      for (const text of statements.create(table)) await query(text);
      return {
        write: (rows) => send(...statements.write(table, rows)),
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
