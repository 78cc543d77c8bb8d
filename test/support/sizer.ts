/** Runs `batches` full batches against a sink that costs `cost(size)` and refuses sizes over `limit`. */
export function drive(sizer, batches, cost, limit = Infinity) {
  return Array.from({ length: batches }, () => {
    const size = sizer.next();
    if (size > limit) sizer.recordTooLarge({ size });
    else sizer.record({ size, durationMs: cost(size) });
    return size;
  });
}

/** The payloads of one event, as they come. */
export function collect(emitter, name) {
  const events: unknown[] = [];
  emitter.on(name, (event) => events.push(event));
  return events;
}
