export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' }, module: { ignoreDynamic: true } }] },
  moduleNameMapper: {
    '^idemgate$': '<rootDir>/lib/index.ts',
    '^idemgate/cdk$': '<rootDir>/lib/cdk/index.ts',
    '^(\\.{1,2}/.*)\\.js$': ['$1.js', '$1.ts'],
  },
  setupFiles: ['<rootDir>/test/support/offline.ts'],
  globalSetup: '<rootDir>/test/support/synthesize-once.js',
  testTimeout: 60_000,
  maxWorkers: 2,
};
