/** The relative scatter of timings that is assumed at first. Real sinks show 0.1 to 0.3, and more in small batches. */
const FIRST_SCATTER = 0.27;
/** How many errors the first guess is worth, and how many the estimate remembers. */
const GUESS_WEIGHT = 3;
const NOISE_MEMORY = 150;
/** An error counts for at most this many variances, so that one stall does not pass for a noisy sink. */
const LARGEST_SQUARE = 8;

/** A running estimate of the variance of log timings about the truth. */
export class Noise {
  variance: number = FIRST_SCATTER ** 2;
  readonly #least: number;
  #weight = GUESS_WEIGHT;

  /** `least` is the standard deviation that even exact timings are taken to have. */
  constructor(least: number) {
    this.#least = least ** 2;
  }

  /** `doubt` is the part of the error's variance that is not noise: the more there is, the less the error teaches. */
  learn(error: number, doubt: number): void {
    const total = this.variance + doubt;
    const share = this.variance / total;
    this.#weight = Math.min(NOISE_MEMORY, this.#weight + share ** 2);
    const excess = Math.min(error ** 2 / total, LARGEST_SQUARE) - 1;
    this.variance = Math.max(this.#least, this.variance * (1 + (share * excess) / this.#weight));
  }
}
