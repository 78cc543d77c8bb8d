import { diag } from '@opentelemetry/api';

/** Runs telemetry code so that a broken provider cannot fail a write. Errors go where OpenTelemetry's own do. */
export function safely<R>(report: () => R): R | undefined {
  try {
    return report();
  } catch (error) {
    diag.error('batchwise could not report telemetry', error);
    return undefined;
  }
}
