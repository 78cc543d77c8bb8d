import { BatchError, labelsOf } from '../errors.ts';
import type { Loss } from '../failures/loss.ts';

/** Rejects each `add` of a loss: with the sink's own error if it was isolated, and else with one for its item alone. */
export function rejectAdds<T>(loss: Loss<T>): void {
  const errors = loss.isolated ? undefined : errorForEachItem(loss);
  loss.parcel.tickets.forEach((ticket, index) => ticket(rejection(errors ? errors[index] : loss.error)));
}

function errorForEachItem<T>({ parcel, error: cause, kind, outcome }: Loss<T>): BatchError<T>[] {
  const labels = labelsOf(cause);
  // A stack would show only the writer's own loop, and is most of an error's cost.
  const { stackTraceLimit } = Error;
  Reflect.set(Error, 'stackTraceLimit', 0);
  const errors = parcel.items().map((item) => new BatchError<T>({ cause, kind, labels, [outcome]: [item] }));
  Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  return errors;
}

/** Rejects the promise that is resolved with it, at a fraction of the cost of `Promise.reject`. */
function rejection(error: unknown): object {
  // oxlint-disable-next-line unicorn/no-thenable
  return { then: (_: unknown, reject: (error: unknown) => void) => reject(error) };
}
