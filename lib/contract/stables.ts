import type { Contract } from './contract.js';
import { defaults } from './defaults.js';

/** Listed operations require a key, each in its own namespace. Only success is replayed, whatever the new body. */
export const stables: Contract = {
  ...defaults,
  name: 'stables',
  methods: ['POST', 'PUT', 'PATCH', 'DELETE'],
  keyRequired: true,
  keyScope: 'operation',
  compareRequests: false,
  stored: ['2xx'],
  errorBody: { message: '$message' },
  problems: {
    ...defaults.problems,
    mismatch: {
      ...defaults.problems.mismatch,
      status: 409,
      message: 'Idempotency-Key corresponds to a different request payload',
    },
    inProgress: { ...defaults.problems.inProgress, message: 'Idempotent request already in progress' },
  },
};
