export type Random = () => number;

/** Numbers in (0, 1) from the Park-Miller generator. The seed is scattered, so that near seeds are unrelated. */
export function randomFrom(seed: number): Random {
  const modulus = 2 ** 31 - 1;
  let state = 1 + Math.floor(Math.abs(Math.sin(seed + 1) * 1e12) % (modulus - 1));
  return () => (state = (state * 48_271) % modulus) / modulus;
}

export interface Noise {
  /** The standard deviation of the log of a timing. */
  readonly scatter: number;
  /** The share of its variance that comes in slow waves. */
  readonly waves?: number;
  /** The share of batches that take 3 to 10 times as long. */
  readonly stalls?: number;
  /** How many batches are slow at the start: the first by 10 times, the second by 5, and so on. */
  readonly coldBatches?: number;
}

/** How much of a wave is left one batch later. */
const WAVE_MEMORY = 0.95;

/** Gives the factor by which each batch in turn is slower than its cost. */
export function noiseFrom(seed: number, { scatter, waves = 0, stalls = 0, coldBatches = 0 }: Noise): () => number {
  const random = randomFrom(seed);
  const normal = (): number => Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
  let wave = 0;
  let batch = 0;
  return () => {
    wave = WAVE_MEMORY * wave + Math.sqrt(1 - WAVE_MEMORY ** 2) * normal();
    const stall = random() < stalls ? 3 + 7 * random() : 1;
    const cold = ++batch <= coldBatches ? 10 / batch : 1;
    return Math.exp(scatter * (Math.sqrt(1 - waves) * normal() + Math.sqrt(waves) * wave)) * stall * cold;
  };
}
