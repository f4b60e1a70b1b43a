import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { repoRoot } from './files.js';
import { spawnWarm } from './warm/pool.js';

export const bin = join(repoRoot, 'dist/cli/main.js');

/** Starts the built command. `output` fills as it prints. */
export function spawnCli(args, { env, cwd } = {}) {
  const child = spawn(process.execPath, [bin, ...args], { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => (output[stream] += text));
  }
  return { child, output, exited: once(child, 'close').then(([code]) => code) };
}

/** Runs the built command to its end. */
export async function runCli(args, options = {}) {
  const { child, output, exited } = spawnCli(args, options);
  child.stdin.end(options.input);
  return { code: await exited, ...output };
}

/**
 * Like `spawnCli`, in a process that has run other commands before and has their modules loaded,
 * which saves a second or two. It has no standard input, and takes no options for Node.
 */
export function spawnCommand(args, { env, cwd = repoRoot } = {}) {
  return spawnWarm({ bin, args, cwd, env: { ...process.env, ...env } });
}

/** Runs the built command to its end, in such a process. */
export async function runCommand(args, options) {
  const { output, exited } = spawnCommand(args, options);
  return { code: await exited, ...output };
}
