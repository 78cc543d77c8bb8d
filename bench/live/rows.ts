// The items of a job are ids, and their other columns come from a small pool that is made beforehand. With millions of
// row objects on the heap, each full collection takes a third of a second, and who happens to pay decides the race.

const POOL_SIZE = 4999;

function pooled<T>(make: (index: number) => T): (id: number) => T {
  const pool = Array.from({ length: POOL_SIZE }, (_, index) => make(index));
  return (id) => pool[id % POOL_SIZE]!;
}

const scramble = (index: number): number => Math.imul(index + 1, 0x9e3779b1) >>> 8;
const email = (index: number): string => `customer-${scramble(index)}@example.com`;

/** Seven columns beside the id, about 200 bytes as JSON. */
export const order = pooled((index) => ({
  account: scramble(index),
  cents: scramble(index) % 100_000,
  paid: index % 3 > 0,
  status: ['open', 'packed', 'shipped', 'returned'][index % 4]!,
  email: email(index),
  placed: new Date(Date.UTC(2024, 0, 1) + index * 60_000).toISOString(),
  note: `Leave parcel ${scramble(index)} at the side door of the building`,
}));

export type Order = ReturnType<typeof order>;

/** A name and about 2 KB of JSON. */
export const profile = pooled((index) => ({
  name: email(index),
  body: JSON.stringify(Array.from({ length: 36 }, (_, step) => ({ at: scramble(index + step), by: email(step) }))),
}));
