/** V8 puts a longer array in its large-object space, where making one costs about ten times as much per element. */
const CHUNK_LENGTH = 16_000;

/** A queue that gives out its oldest values by the array. */
export class Column<V> {
  #chunks: V[][] = [];
  /** The last chunk, while values may still be pushed onto it. */
  #open: V[] | undefined;
  /** How much of the first chunk has been taken. */
  #head = 0;

  /** Copies `values` in chunks that batches of `batchSize` will not straddle. */
  load(values: readonly V[], batchSize: number): void {
    const length = batchSize > CHUNK_LENGTH ? CHUNK_LENGTH : CHUNK_LENGTH - (CHUNK_LENGTH % batchSize);
    for (let start = 0; start < values.length; start += length) this.#chunks.push(values.slice(start, start + length));
  }

  push(value: V): void {
    const open = this.#open;
    if (open && open.length < CHUNK_LENGTH) open.push(value);
    else this.#chunks.push((this.#open = [value]));
  }

  at(index: number): V | undefined {
    let offset = this.#head + index;
    for (const chunk of this.#chunks) {
      if (offset < chunk.length) return chunk[offset];
      offset -= chunk.length;
    }
    return undefined;
  }

  take(count: number): V[] {
    const first = this.#takeFromFirstChunk(count);
    const rest: V[][] = [];
    for (let left = count - first.length; left > 0 && this.#chunks.length; ) {
      const part = this.#takeFromFirstChunk(left);
      rest.push(part);
      left -= part.length;
    }
    return rest.length ? first.concat(...rest) : first;
  }

  #takeFromFirstChunk(count: number): V[] {
    const chunk = this.#chunks[0] ?? [];
    const start = this.#head;
    const end = start + count;
    this.#head = 0;
    if (end >= chunk.length) {
      this.#chunks.shift();
      if (chunk === this.#open) this.#open = undefined;
      return start ? chunk.slice(start) : chunk;
    }
    // Once most of a chunk is taken, it is cut down so that written items can be collected.
    if (2 * end < chunk.length) {
      this.#head = end;
    } else {
      this.#chunks[0] = chunk.slice(end);
      if (chunk === this.#open) this.#open = this.#chunks[0];
    }
    return chunk.slice(start, end);
  }
}
