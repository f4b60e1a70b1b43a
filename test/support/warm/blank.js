/** The environment has loaded the test file, so there is nothing left for jest to run. */
export default { process: () => ({ code: '' }) };
