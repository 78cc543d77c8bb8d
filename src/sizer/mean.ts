export function meanOf<V>(values: readonly V[], valueOf: (value: V, index: number) => number): number {
  return values.reduce((sum, value, index) => sum + valueOf(value, index), 0) / values.length;
}
