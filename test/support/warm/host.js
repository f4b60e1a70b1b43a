// Runs one command after another through the built entry point, so that its modules load once.
// A run ends where a process of its own would: when nothing is left to do, or at process.exit().
import { pathToFileURL } from 'node:url';
import './tune.js';
import { replaceEnv } from './variables.js';

const LINGER_MS = 250;
const exit = process.exit.bind(process);
let runs = 0;
let lingering;

// A run that leaves work behind is really ended, so that none of it reaches the next.
process.exit = (code = process.exitCode) => {
  process.exitCode = code;
  lingering = setTimeout(exit, LINGER_MS).unref();
};

function finish() {
  clearTimeout(lingering);
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.removeAllListeners(signal);
  process.channel.ref();
  process.send(process.exitCode ?? 0);
  process.exitCode = 0;
  // The command escapes control characters, so this one can only mean the end of its output.
  for (const stream of [process.stdout, process.stderr]) stream.write('\0');
}

process.stdout.setMaxListeners(0);
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('message', ({ bin, args, env, cwd }) => {
  replaceEnv(env);
  process.chdir(cwd);
  process.argv = [process.execPath, bin, ...args];
  process.once('beforeExit', finish).channel.unref();
  runs += 1;
  void import(`${pathToFileURL(bin).href}?run=${runs}`);
});
