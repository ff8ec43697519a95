import type { Contract } from './contract.js';
import { defaults } from './defaults.js';

const code = 'IDEMPOTENCY_KEY_CONFLICT';

/** Every POST, with an optional key that belongs to the whole API. Client errors are replayed too. */
export const suby: Contract = {
  ...defaults,
  name: 'suby',
  methods: ['POST'],
  keyRequired: false,
  keyScope: 'api',
  compareRequests: true,
  stored: ['2xx', '3xx', '4xx'],
  errorBody: { success: false, error: { code: '$code', message: '$message' } },
  problems: {
    ...defaults.problems,
    mismatch: { ...defaults.problems.mismatch, code },
    inProgress: { ...defaults.problems.inProgress, code },
  },
};
