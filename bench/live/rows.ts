/** A row of eight columns, about 200 bytes as JSON. */
export interface Order {
  readonly id: number;
  readonly account: number;
  readonly cents: number;
  readonly paid: boolean;
  readonly status: string;
  readonly email: string;
  readonly placed: string;
  readonly note: string;
}

/** A row with about 2 KB of JSON. */
export interface Profile {
  readonly id: number;
  readonly name: string;
  readonly body: string;
}

/** Rows share their strings, so that millions of them do not make this a benchmark of the garbage collector. */
function variants(make: (index: number) => string): (index: number) => string {
  const texts = Array.from({ length: 997 }, (_, index) => make(index));
  return (index) => texts[index % texts.length]!;
}

const scramble = (index: number): number => Math.imul(index + 1, 0x9e3779b1) >>> 8;
const status = variants((index) => ['open', 'packed', 'shipped', 'returned'][index % 4]!);
const email = variants((index) => `customer-${scramble(index)}@example.com`);
const placed = variants((index) => new Date(Date.UTC(2024, 0, 1) + index * 60_000).toISOString());
const note = variants((index) => `Leave parcel ${scramble(index)} at the side door of the building`);
const body = variants((index) =>
  JSON.stringify(Array.from({ length: 32 }, (_, entry) => ({ at: scramble(index + entry), by: email(index + entry) }))),
);

export const order = (id: number): Order => ({
  id,
  account: scramble(id),
  cents: scramble(id) % 100_000,
  paid: id % 3 > 0,
  status: status(id),
  email: email(id),
  placed: placed(id),
  note: note(id),
});

/** Profiles -1 to minus this exist before a job. There are enough that no accepted batch updates one twice. */
export const EXISTING_PROFILES = 12_000;

/** Every second profile updates an existing one. */
export const profile = (index: number): Profile => ({
  id: index % 2 ? -1 - ((index >> 1) % EXISTING_PROFILES) : index,
  name: email(index),
  body: body(index),
});
