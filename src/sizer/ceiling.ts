import type { Sample } from './strategy.ts';

export const RETESTS = ['rarely', 'soon', 'never'] as const;

/** When to try a refused size again: `soon` suits doubtful evidence, and `never` a refusal that loses a batch. */
export type Retest = (typeof RETESTS)[number];

/** Batches near the ceiling between two tries above it. `rarely` keeps refusals well under 1% of batches. */
const BATCHES_BETWEEN_PROBES: Record<Retest, number> = { rarely: 300, soon: 8, never: Infinity };
/** Within 3% of the limit, another refusal costs more than it can gain. */
const CLOSE_ENOUGH = 1.03;
/** Far enough up that a limit in bytes, met by items of uneven size, does not pass for a lifted one. */
const PROBE_FACTOR = 1.25;
/** A strategy that stays further below the ceiling than this has no use for a higher one. */
const NEAR_CEILING = 0.7;

/**
 * The largest size to use on a sink that has refused one. It bisects between the largest size accepted and the
 * smallest refused, and then rests on the accepted side. Inside, sizes are counted in units.
 */
export class Ceiling {
  readonly #unit: number;
  readonly #max: number;
  #accepted = 0;
  #refused = Infinity;
  #ceiling = Infinity;
  #retest: Retest = 'rarely';
  #batchesNearCeiling = 0;

  constructor(unit: number, max: number) {
    this.#unit = unit;
    this.#max = max / unit;
  }

  get size(): number | undefined {
    return this.#ceiling === Infinity ? undefined : this.#ceiling * this.#unit;
  }

  /** A size above the ceiling, when it is time to see whether the limit still stands. */
  get probe(): number | undefined {
    if (this.#batchesNearCeiling < BATCHES_BETWEEN_PROBES[this.#retest] || this.#refused > this.#max) return undefined;
    return Math.min(this.#max, Math.max(this.#refused, Math.ceil(this.#ceiling * PROBE_FACTOR))) * this.#unit;
  }

  accept({ size, concurrency, partFull }: Sample): void {
    const units = Math.floor(size / this.#unit);
    // A probe stays on offer for one round of the batches in flight. One that was too short to take it does not count.
    if (this.probe ? !partFull : units >= this.#ceiling * NEAR_CEILING) this.#batchesNearCeiling++;
    if (this.#batchesNearCeiling >= BATCHES_BETWEEN_PROBES[this.#retest] + concurrency) this.#batchesNearCeiling = 0;
    if (units <= this.#accepted) return;
    this.#accepted = units;
    if (units >= this.#refused) {
      this.#refused = this.#ceiling = Infinity;
      this.#batchesNearCeiling = 0;
    } else if (units >= this.#ceiling) {
      this.#bisect();
    }
  }

  refuse(size: number, retest: Retest): void {
    const units = Math.ceil(size / this.#unit);
    // One unit cannot be made smaller, so its refusal is about its contents.
    if (units < 2) return;
    // A second refusal removes the doubt.
    this.#retest = retest === 'soon' && this.size !== undefined ? 'rarely' : retest;
    this.#batchesNearCeiling = 0;
    if (units >= this.#refused) return;
    this.#refused = units;
    // The limit has moved down, so earlier successes say nothing about it.
    if (units <= this.#accepted) this.#accepted = 0;
    this.#bisect();
  }

  #bisect(): void {
    const mayRisk = this.#retest !== 'never' && this.#refused > this.#accepted * CLOSE_ENOUGH;
    const aim = mayRisk ? Math.sqrt(this.#accepted * this.#refused) : this.#accepted;
    this.#ceiling = Math.min(this.#refused - 1, Math.max(Math.round(aim), Math.floor(this.#refused / 2)));
  }
}
