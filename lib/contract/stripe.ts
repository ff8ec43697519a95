import type { Contract, Problem } from './contract.js';
import { defaults } from './defaults.js';

const { problems } = defaults;

function asStripe(problem: Problem, type: string, shouldRetry: boolean): Problem {
  return { ...problem, code: type, headers: { ...problem.headers, 'Stripe-Should-Retry': String(shouldRetry) } };
}

/** Stripe's rules: once execution has begun, every result is replayed, a 500 included. */
export const stripe: Contract = {
  ...defaults,
  name: 'stripe',
  methods: ['POST'],
  keyRequired: false,
  keyScope: 'api',
  compareRequests: true,
  stored: ['2xx', '3xx', '4xx', '5xx'],
  storeValidationErrors: false,
  replayHeaders: { 'Stripe-Should-Retry': 'false' },
  errorBody: { error: { type: '$code', message: '$message' } },
  problems: {
    missingKey: asStripe(problems.missingKey, 'invalid_request_error', false),
    invalidKey: asStripe(problems.invalidKey, 'invalid_request_error', false),
    mismatch: asStripe({ ...problems.mismatch, status: 400 }, 'idempotency_error', false),
    inProgress: asStripe(problems.inProgress, 'idempotency_error', true),
    unauthenticated: asStripe(problems.unauthenticated, 'invalid_request_error', false),
    notFound: asStripe(problems.notFound, 'invalid_request_error', false),
    invalidRequest: asStripe(problems.invalidRequest, 'invalid_request_error', false),
    tooLarge: asStripe(problems.tooLarge, 'invalid_request_error', false),
    conditionFailed: asStripe(problems.conditionFailed, 'invalid_request_error', false),
    internal: asStripe(problems.internal, 'api_error', false),
    unavailable: asStripe(problems.unavailable, 'api_error', true),
  },
};
