import { appendFileSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** Stands in for a store across a network. It keeps its lines in a temporary file. */
export class RemoteStore {
  readonly file = join(mkdtempSync(join(tmpdir(), 'batchwise-example-')), 'lines.txt');
  perCallMs = 10;
  perLineMs = 0.02;
  mostLines = Infinity;

  async write(lines: string[]): Promise<void> {
    if (lines.length > this.mostLines) throw Object.assign(new Error('Content Too Large'), { status: 413 });
    await sleep(this.perCallMs + this.perLineMs * lines.length);
    appendFileSync(this.file, `${lines.join('\n')}\n`);
  }
}

export const makeLines = (count: number): string[] => Array.from({ length: count }, (_, index) => `line ${index}`);
