/** The relative scatter of timings that is assumed at first, and how many timings that guess is worth. */
const FIRST_SCATTER = 0.242;
const FIRST_WEIGHT = 3.08;
/** Even exact timings are not taken as exact, since the curve between knots is not. */
const LEAST_SCATTER = 0.015;
/** How many timings the estimate remembers. */
const MEMORY = 60;
/** An error counts for at most this many variances, so that one stall does not pass for a noisy sink. */
const LARGEST_SQUARE = 7;

/** The variance of a log timing about the truth. */
export class Noise {
  variance: number = FIRST_SCATTER ** 2;
  #weight = FIRST_WEIGHT;

  /** Learns from an error. `doubt` is the part of its variance that is not noise: the more, the less it teaches. */
  learn(error: number, doubt: number): void {
    const total = this.variance + doubt;
    const share = this.variance / total;
    this.#weight = Math.min(MEMORY, this.#weight + share ** 2);
    const excess = Math.min(error ** 2 / total, LARGEST_SQUARE) - 1;
    this.variance = Math.max(LEAST_SCATTER ** 2, this.variance * (1 + (share * excess) / this.#weight));
  }
}
