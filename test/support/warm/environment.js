// Jest's sandbox would load and optimise every library again for each test file. This environment
// keeps jest in it, and loads the test file as Node does, so that a worker pays for them once.
import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { TestEnvironment } from 'jest-environment-node';
import { Cedar } from '../../../dist/policy/cedar.js';
import './tune.js';
import { replaceEnv } from './variables.js';

register('./resolve.js', import.meta.url);

/** While this instance lives, V8 reuses its machine code for every other. */
export const compiledCedar = new Cedar();

const FROM_JEST = 'describe test expect beforeAll beforeEach afterAll afterEach'.split(' ');
/** Matchers such as `expect.any(String)` must see the classes that the tests see. */
const TO_JEST =
  'Array BigInt Boolean Date Error Function Map Number Object RegExp Set String'.split(' ');

let files = 0;

function copy(names, from, to) {
  for (const name of names) to[name] = from[name];
}

export default class Environment extends TestEnvironment {
  constructor(config, context) {
    super(config, context);
    this.testPath = context.testPath;
    this.env = { ...process.env };
    copy(TO_JEST, globalThis, this.global);
  }

  async handleTestEvent({ name }) {
    if (name !== 'setup') return;
    copy(FROM_JEST, this.global, globalThis);
    files += 1;
    await import(`${pathToFileURL(this.testPath).href}?file=${files}`);
  }

  async teardown() {
    replaceEnv(this.env);
    await super.teardown();
  }
}
