import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { scratchFolder, startExample, until, useDatabase } from './run.ts';

const database = await useDatabase();
beforeEach(async () => {
  await database.rows('DROP TABLE IF EXISTS people');
});

function save(contents: string | Buffer) {
  const file = join(scratchFolder(), 'people.csv');
  writeFileSync(file, contents);
  return file;
}
const startImport = (file: string, ...flags: string[]) =>
  startExample('csv-import', [file, 'people', ...flags], database.env);
const stored = () => database.rows('SELECT * FROM people ORDER BY csv_row');

describe('reading', () => {
  const clean = 'name,note\nZoë,"5 €, ""net""\nor so"\nAl,\n';
  const semicolons = clean.replace(/(?<!€),/g, ';');
  const windows1252 = Buffer.from(clean.replace('€', '\x80'), 'latin1');

  test.each([
    ['a clean file', clean, []],
    ['a BOM, mixed line ends and empty rows', '\uFEFF\r\nname, note\r\nZoë,"5 €, ""net""\nor so"\n\n,\rAl,', []],
    ['semicolons', semicolons, ['--delimiter', ';']],
    ['tabs', clean.replace(/(?<!€),/g, '\t'), ['--delimiter', '\t']],
    ['Windows-1252', windows1252, ['--encoding', 'windows-1252']],
    ['UTF-16', Buffer.from(`\uFEFF${clean}`, 'utf16le'), ['--encoding', 'utf-16le']],
  ])('%s gives the same rows', async (_, contents, flags) => {
    expect(await startImport(save(contents), ...flags).ended).toMatchObject({ code: 0 });
    expect(await stored()).toEqual([
      { csv_row: '1', name: 'Zoë', note: '5 €, "net"\nor so' },
      { csv_row: '2', name: 'Al', note: null },
    ]);
  });

  test.each([
    ['unannounced semicolons', 'name;price, net\nAl;1,5\n', 'not separated by commas'],
    ['an unannounced encoding', windows1252, 'not valid for encoding utf-8'],
    ['a short row', 'name,note\nAl,1\nBo\n', 'on line 3'],
    ['a title above the header', 'Report,\nname,note\nAl,1\n', 'A column has no name'],
    ['an empty file', '', 'It is empty'],
  ])('%s is refused by name, before anything is written', async (_, contents, cause) => {
    expect(await startImport(save(contents)).ended).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
    await expect(stored()).rejects.toThrow('does not exist');
  });

  test('a date that could be read in two ways is a dead letter', async () => {
    await database.rows('CREATE TABLE people (csv_row bigint PRIMARY KEY, name text, born date)');
    const { stdout } = await startImport(save('name,born\nAl,01/02/2024\nBo,2024-02-01\n')).ended;
    expect(stdout).toContain('Imported 1 of 2 rows');
    expect(await database.rows('SELECT name, born::text FROM people')).toEqual([{ name: 'Bo', born: '2024-02-01' }]);
  });

  test('names and values that look like SQL stay text', async () => {
    const [name, value] = ['a" text); DROP TABLE csv_imports; --', "'); DROP TABLE people; -- $1"];
    await startImport(save(`"${name.replace('"', '""')}",select\n${value},007\n`), '--delimiter', ',').ended;
    expect(await stored()).toEqual([{ csv_row: '1', [name]: value, select: '007' }]);
  });
});

describe('resuming', () => {
  const numbers = Array.from({ length: 6000 }, (_, index) => index + 1);
  const isBad = (row: number) => row % 500 === 0;
  const contents = `name,age\n${numbers.map((row) => `p${row},${isBad(row) ? 'old' : row}\n`).join('')}`;
  const rejectsOf = (file: string) => `${file}.people.rejected.jsonl`;

  /** Starts an import, and holds it at row 3,001 with an uncommitted row of that number. */
  async function startHeld() {
    const file = save(contents);
    await database.rows('CREATE TABLE people (csv_row bigint PRIMARY KEY, name text, age integer)');
    const holder = await database.pool.connect();
    onTestFinished(() => holder.release(true));
    await holder.query('BEGIN; INSERT INTO people VALUES (3001)');
    const running = startImport(file);
    await until(() => database.count('pg_locks WHERE NOT granted'));
    return { ...running, file, release: () => holder.query('ROLLBACK') };
  }

  async function expectResumeToFinish(file: string) {
    const { code, stdout } = await startImport(file).ended;
    expect(stdout).toMatch(/^Resuming after row \d+\nImported 5988 of 6000 rows/);
    expect(code).toBe(0);
    const good = numbers.filter((row) => !isBad(row));
    expect(await stored()).toEqual(good.map((row) => ({ csv_row: String(row), name: `p${row}`, age: row })));
    const letters = readFileSync(rejectsOf(file), 'utf8').trimEnd().split('\n');
    expect(letters.map((line) => JSON.parse(line))).toEqual(
      numbers.filter(isBad).map((row) => ({ row, values: [`p${row}`, 'old'], error: expect.stringContaining('old') })),
    );
  }

  test('after Ctrl-C, every row is in the table or among the dead letters, once', async () => {
    const { file, kill, release } = await startHeld();
    const ended = kill('SIGINT');
    await release();
    expect(await ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/Stopped after row \d+: Interrupted/) });
    await expectResumeToFinish(file);
  });

  test('after a failure too', async () => {
    const { file, ended, release } = await startHeld();
    await database.rows('SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted');
    expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining('canceling statement') });
    await release();
    await expectResumeToFinish(file);
  });

  test('after a kill too, with a checkpoint that lags and a dead letter cut short', async () => {
    const { file, kill, release } = await startHeld();
    await kill('SIGKILL');
    await release();
    await database.rows('UPDATE csv_imports SET done = least(done, 700)');
    appendFileSync(rejectsOf(file), '{"row":35');
    await expectResumeToFinish(file);
    // A finished import has nothing left to do.
    await expectResumeToFinish(file);
  });

  test('a different file is refused until the table is emptied', async () => {
    const file = save('name,age\nAl,1\nBo,2\n');
    await startImport(file).ended;
    writeFileSync(file, 'name,age\nAl,1\nCy,3\n');
    const refused = await startImport(file).ended;
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('rows from a different file') });
    expect(await stored()).toMatchObject([{ name: 'Al' }, { name: 'Bo' }]);

    await database.rows('TRUNCATE people');
    await startImport(file).ended;
    expect(await stored()).toMatchObject([{ name: 'Al' }, { name: 'Cy' }]);
  });
});
