import { warn } from '../../src/warn.ts';

/** Undoes one step of starting up. */
export type Cleanup = () => unknown;

export function alreadyRegistered(provider: string, option: string): Error {
  return new Error(
    `An OpenTelemetry ${provider} provider is already registered, and batchwise reports to it by itself. ` +
      `Remove this call of startTelemetry(), or pass ${option}: false`,
  );
}

/** Runs each cleanup once, last first. A collector that is down must not crash a program that has done its work. */
export async function cleanUp(cleanups: Cleanup[]): Promise<void> {
  for (const cleanup of cleanups.splice(0).reverse()) {
    try {
      await cleanup();
    } catch (error) {
      warn('TELEMETRY_NOT_SENT', `Telemetry was not fully sent at shutdown: ${String(error)}`);
    }
  }
}
