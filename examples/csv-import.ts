// Imports a CSV file into PostgreSQL. If it is stopped in any way, the same command goes on where it left off.
//   DATABASE_URL=postgres://… npx tsx examples/csv-import.ts FILE TABLE [--delimiter ';'] [--encoding windows-1252]
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { appendFile, readFile, rename, writeFile } from 'node:fs/promises';
import { Duplex, pipeline } from 'node:stream';
import { TextDecoderStream } from 'node:stream/web';
import { parseArgs } from 'node:util';
import { BatchError, instrument } from 'batchwise';
import { SingleBar } from 'cli-progress';
import { parse } from 'csv-parse';
import { escapeIdentifier, Pool } from 'pg';

interface Row {
  /** From 1, not counting the header or empty rows. */
  readonly row: number;
  readonly values: string[];
}

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}
process.on('uncaughtException', ({ message }) => fail(message));

const { positionals, values: format } = parseArgs({
  allowPositionals: true,
  options: { delimiter: { type: 'string' }, encoding: { type: 'string', default: 'utf-8' } },
});
const [file = '', tableName = ''] = positionals;
if (positionals.length !== 2) fail('Usage: csv-import.ts FILE TABLE [--delimiter CHARACTER] [--encoding NAME]');
const { DATABASE_URL } = process.env;
if (!DATABASE_URL) fail('Set DATABASE_URL, such as postgres://postgres@127.0.0.1/postgres');

/** The header is row 0. */
async function* readRows(from: number): AsyncGenerator<Row> {
  const records = parse({
    delimiter: format.delimiter ?? ',',
    record_delimiter: ['\r\n', '\n', '\r'],
    trim: true,
    skip_empty_lines: true,
    skip_records_with_empty_values: true,
  });
  const decoder = new TextDecoderStream(format.encoding, { fatal: true });
  // An error at any stage reaches the loop below.
  pipeline(createReadStream(file), Duplex.fromWeb(decoder, { objectMode: true }), records, () => {});
  let row = 0;
  for await (const values of records) if (row++ >= from) yield { row: row - 1, values };
}

// A first reading finds a malformed file before anything is written, and gives its length and fingerprint.
const hash = createHash('sha256');
let header: string[] = [];
let total = 0;
try {
  for await (const { row, values } of readRows(0)) {
    if (row === 0) header = values;
    total = row;
    hash.update(JSON.stringify(values));
  }
  if (!header.length) throw new Error('It is empty');
  if (!format.delimiter && (header.length === 1 || /[;|]/.test(header.join()))) {
    throw new Error('Its header is not separated by commas');
  }
  if (header.some((name) => !/^\P{Cc}+$/u.test(name))) throw new Error('A column has no name, or an unreadable one');
} catch (error) {
  const cure = 'The first row must name every column. For other than commas and UTF-8, give --delimiter or --encoding';
  fail(`Cannot read ${file}: ${(error as Error).message}. ${cure}`);
}
const fingerprint = hash.digest('hex');

// With the year first, a date column refuses 01/02/2024 where it would otherwise guess at the month.
const pool = new Pool({ connectionString: DATABASE_URL, options: '-c DateStyle=ISO,YMD', allowExitOnIdle: true });
pool.on('error', ({ message }) => console.error(`An idle connection was lost: ${message}`));
const table = escapeIdentifier(tableName);
const columns = header.map(escapeIdentifier);
await pool.query(`
  CREATE TABLE IF NOT EXISTS ${table} (csv_row bigint PRIMARY KEY, ${columns.map((name) => `${name} text`).join()});
  CREATE TABLE IF NOT EXISTS csv_imports (target text PRIMARY KEY, fingerprint text NOT NULL, done bigint NOT NULL)`);

// An empty table starts afresh. Any other must hold the earlier rows of this very file.
await pool.query(
  `INSERT INTO csv_imports SELECT $1, $2, 0 WHERE NOT EXISTS (SELECT FROM ${table})
   ON CONFLICT (target) DO UPDATE SET fingerprint = $2, done = 0`,
  [tableName, fingerprint],
);
const thisImport = 'target = $1 AND fingerprint = $2';
const saved = await pool.query(`SELECT done FROM csv_imports WHERE ${thisImport}`, [tableName, fingerprint]);
if (!saved.rowCount) fail(`The table ${table} holds rows from a different file. Empty it, or name another table.`);
const start = Number(saved.rows[0].done);
if (start) console.log(`Resuming after row ${start}`);

// Rows after the checkpoint are tried again, so their dead letters go, as does a line that a kill cut short.
const rejects = `${file}.${encodeURIComponent(tableName)}.rejected.jsonl`;
const lines = (await readFile(rejects, { encoding: 'utf8', flag: 'a+' })).match(/[^\n]+\n/g) ?? [];
const kept = lines.filter((line) => (JSON.parse(line) as Row).row <= start);
await writeFile(`${rejects}.new`, kept.join(''));
await rename(`${rejects}.new`, rejects);

function insertRows(rows: Row[]): Promise<unknown> {
  const parameters: unknown[] = [];
  const place = (value: unknown): string => `$${parameters.push(value === '' ? null : value)}`;
  const tuples = rows.map(({ row, values }) => `(${[row, ...values].map(place).join()})`);
  const insert = `INSERT INTO ${table} (csv_row, ${columns.join()}) VALUES ${tuples.join()}`;
  return pool.query(`${insert} ON CONFLICT (csv_row) DO NOTHING`, parameters);
}

const insert = instrument(insertRows, {
  name: 'csv-import',
  // A kill can come between a write and its checkpoint. The row's number makes writing it again harmless.
  idempotent: true,
  deadLetter(rows, { error }) {
    const letters = rows.map((row) => `${JSON.stringify({ ...row, error: (error as Error).message })}\n`);
    return appendFile(rejects, letters.join(''), { flush: true });
  },
});

/** A checkpoint that is late or lost costs only some repeated work. */
async function checkpoint(offset: number): Promise<void> {
  const update = `UPDATE csv_imports SET done = greatest(done, $3) WHERE ${thisImport}`;
  await pool.query(update, [tableName, fingerprint, start + offset]).catch(() => {});
}

const interrupt = new AbortController();
process.once('SIGINT', () => interrupt.abort(new Error('Interrupted')));
const bar = new SingleBar({});
bar.start(total, start);
try {
  const { failed } = await insert.consume(readRows(start + 1), {
    signal: interrupt.signal,
    onProgress({ offset }) {
      bar.update(start + offset);
      return checkpoint(offset);
    },
  });
  bar.stop();
  const rejected = kept.length + failed;
  console.log(`Imported ${total - rejected} of ${total} rows${rejected ? `. The rest are in ${rejects}` : ''}`);
} catch (error) {
  bar.stop();
  if (!(error instanceof BatchError)) throw error;
  await checkpoint(error.offset);
  fail(`Stopped after row ${start + error.offset}: ${(error.cause as Error).message}\nRun the same command to go on.`);
}
