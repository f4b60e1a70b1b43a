// Test processes live for seconds, so V8 should optimise only code that runs very often.
// Later versions of Node do not have this flag.
import { setFlagsFromString } from 'node:v8';

if (process.version.startsWith('v20.')) setFlagsFromString('--interrupt-budget=1000000');
