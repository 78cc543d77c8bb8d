import { execFile } from 'node:child_process';

/** Runs a module in a real process, with `batchwise` mapped to the source. One that hangs is ended, with no code. */
export function runScript(source, nodeFlags = []) {
  const args = [...nodeFlags, '--import', 'tsx', '--input-type=module', '--eval', source];
  return new Promise((resolve) => {
    execFile(process.execPath, args, { timeout: 50_000 }, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout: stdout.trim(), stderr }),
    );
  });
}
