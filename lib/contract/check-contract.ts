import { type Contract, type Problem, STATUS_CLASSES, WRITE_METHODS } from './contract.js';
import { defaults } from './defaults.js';
import {
  checkSettings,
  flag,
  identifier,
  integer,
  listOf,
  oneOf,
  optional,
  type Rule,
  record,
  settingError,
  text,
} from './settings.js';

const CONTRACT_RULES: Record<keyof Contract, Rule> = {
  name: identifier,
  methods: listOf(oneOf(...WRITE_METHODS)),
  keyRequired: flag,
  maxKeyLength: integer(1, 8192),
  keySyntax: oneOf('opaque', 'structured'),
  keyScope: oneOf('api', 'operation'),
  compareRequests: flag,
  stored: listOf(oneOf(...STATUS_CLASSES)),
  storeValidationErrors: flag,
  // Lambda runs for up to 15 minutes, and a record that expired under its worker would admit a duplicate.
  retentionSeconds: integer(3600, 366 * 24 * 3600),
  replayHeaders: record,
  errorContentType: text,
  errorBody: record,
  problems: record,
};

const PROBLEM_RULES: Record<keyof Problem, Rule> = {
  status: integer(400, 599),
  code: text,
  message: text,
  headers: optional(record),
};

export const MUST_COMPARE =
  'Use true, or keyScope "operation": otherwise one route could replay the response of another';

export function checkContract(contract: Contract): void {
  checkSettings('contract', contract, CONTRACT_RULES);
  if (!contract.stored.includes('2xx')) {
    throw settingError('contract.stored', contract.stored, 'Add "2xx", or a retry would run a success again');
  }
  if (contract.keyScope === 'api' && !contract.compareRequests) {
    throw settingError('contract.compareRequests', false, MUST_COMPARE);
  }
  const kinds = Object.fromEntries(Object.keys(defaults.problems).map((kind) => [kind, record]));
  checkSettings('contract.problems', contract.problems, kinds);
  for (const [kind, problem] of Object.entries(contract.problems)) {
    checkSettings(`contract.problems.${kind}`, problem, PROBLEM_RULES);
  }
}
