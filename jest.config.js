export default {
  testMatch: ['<rootDir>/test/**/*.test.js'],
  testEnvironment: '<rootDir>/test/support/warm/environment.js',
  transform: { '\\.test\\.js$': '<rootDir>/test/support/warm/blank.js' },
  modulePathIgnorePatterns: ['<rootDir>/dist'],
  testTimeout: 60_000,
  // Most suites wait on child processes, so more workers than cores still pay.
  maxWorkers: 4,
};
