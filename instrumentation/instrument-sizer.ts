import { check, checkOptions } from '../src/rules.ts';
import type { SizerEvents } from '../src/sizer/events.ts';
import { Sizer } from '../src/sizer/sizer.ts';
import { Reporter } from './metrics/reporter.ts';
import { identify, type TelemetryOptions, telemetryRules } from './options.ts';
import { NamedTracer } from './spans/tracer.ts';
import { watchSizer } from './watch-sizer.ts';

/** Reports metrics and `tune` traces for a sizer in a loop of your own. Gives a function that stops it. */
export function instrumentSizer(sizer: Sizer, options: TelemetryOptions = {}): () => void {
  check('sizer', sizer, { expected: 'the result of createSizer()', accepts: (value) => value instanceof Sizer });
  checkOptions(options, telemetryRules);
  const identity = identify(options);
  const reporter = new Reporter({ sizer }, identity.attributes, options.meterProvider);
  const stopWatching = watchSizer(reporter, new NamedTracer(identity, options.tracerProvider));
  const recordTiming = reporter.listener<SizerEvents['timing']>((series, { size, durationMs }) => {
    series.recordBatch({ size, written: size, durationMs, errorType: undefined });
    series.countItems('written', size);
  });

  sizer.on('timing', recordTiming);
  return () => {
    sizer.off('timing', recordTiming);
    stopWatching();
  };
}
