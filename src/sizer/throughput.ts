/** Stands in for a timing of 0, which coarse clocks give, so that every rate is finite. */
const SHORTEST_MS = 1e-3;

export function itemsPerSecond(items: number, durationMs: number): number {
  return (1000 * items) / Math.max(durationMs, SHORTEST_MS);
}
