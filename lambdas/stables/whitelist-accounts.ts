import { Collection } from '../shared/collection.js';
import { readHandlers } from '../shared/read-handlers.js';
import { reply, type StablesHandlers } from './envelope.js';

interface WhitelistAccount {
  readonly status: 'active' | 'disabled';
  readonly accountName: string;
  readonly accountNumber: string;
}

const accounts = new Collection<WhitelistAccount>('stables', 'whitelistAccount', 'wl');

export const whitelistAccountHandlers = {
  ...readHandlers(reply, { WhitelistAccount: accounts }),
  createWhitelistAccount: ({ scope, body }) => reply.one(201, accounts.create(scope, { status: 'active', ...body })),
  updateWhitelistAccount: async ({ scope, params, body }) =>
    reply.one(200, await accounts.update(scope, params.id, body)),
} satisfies StablesHandlers;
