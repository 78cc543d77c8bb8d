import { meanOf } from '../../mean.ts';
import type { Round } from './rounds.ts';

/** The mean of some rounds of one size. */
export interface Reading extends Round {
  readonly count: number;
}

/** A stay at one size. Its rounds reach the model as one reading, which keeps surveillance cheap. */
export class Hold {
  readonly #length: number;
  readonly #rounds: Round[] = [];
  readonly #sound: Round[] = [];

  constructor(length: number) {
    this.#length = length;
  }

  /** Gives the reading once the hold is over, is `cutShort`, or sees demand return. */
  add(round: Round, stalled: boolean, cutShort: boolean): Reading | undefined {
    const rounds = this.#rounds;
    const demandReturned = !round.partFull && rounds.length > 1 && rounds.every(({ partFull }) => partFull);
    rounds.push(round);
    if (!stalled) this.#sound.push(round);
    if (rounds.length < this.#length && !cutShort && !demandReturned) return undefined;

    // If every round stalled, the sink has slowed.
    const kept = this.#sound.length ? this.#sound : rounds;
    const { size, concurrency, partFull } = kept.findLast((each) => !each.partFull) ?? kept.at(-1)!;
    const same = kept.filter((each) => each.size === size);
    const logMs = meanOf(same, (each) => each.logMs);
    return { size, logMs, concurrency, partFull, count: same.length };
  }
}
