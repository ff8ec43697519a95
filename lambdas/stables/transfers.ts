import { ApiError } from 'idemgate';
import { Collection } from '../shared/collection.js';
import { readHandlers } from '../shared/read-handlers.js';
import { customers } from './customers.js';
import { reply, type StablesHandlers } from './envelope.js';
import { type Currency, convert } from './rates.js';

interface Terms {
  readonly sourceCurrency: Currency;
  readonly targetCurrency: Currency;
  readonly amount: number;
  readonly targetAmount: number;
}

interface Transfer extends Terms {
  readonly customerId: string;
  readonly quoteId: string;
  readonly depositedAmount: number;
}

const quotes = new Collection<Terms & { status: 'open' | 'used' }>('stables', 'quote', 'quote');
const transfers = new Collection<Transfer>('stables', 'transfer', 'tr');
const deposits = new Collection<{ transferId: string; amount: number }>('stables', 'deposit', 'dep');

export const transferHandlers = {
  ...readHandlers(reply, { Quote: quotes, Transfer: transfers, Deposit: deposits }),

  createQuote({ scope, body }) {
    const targetAmount = convert(body.amount, body.sourceCurrency, body.targetCurrency);
    return reply.one(201, quotes.create(scope, { status: 'open', ...body, targetAmount }));
  },

  async createTransfer({ scope, body }) {
    await customers.get(scope, body.customerId);
    const otherwise = new ApiError(409, 'QUOTE_USED', 'This quote has already funded a transfer');
    const quote = await quotes.update(
      scope,
      body.quoteId,
      { status: 'used' },
      { field: 'status', is: 'open', otherwise },
    );
    const { sourceCurrency, targetCurrency, amount, targetAmount } = quote;
    const terms = { sourceCurrency, targetCurrency, amount, targetAmount };
    return reply.one(201, transfers.create(scope, { ...body, ...terms, depositedAmount: 0 }));
  },

  async simulateDeposit({ scope, params, body: { amount } }) {
    const [, environment] = scope;
    if (environment !== 'sandbox')
      throw new ApiError(403, 'SANDBOX_ONLY', 'Deposits can be simulated only in the sandbox');
    const { id: transferId } = await transfers.get(scope, params.id);
    const otherwise = new ApiError(422, 'TOTAL_TOO_LARGE', 'The deposits would add up to more than can be counted');
    transfers.increase(scope, transferId, {
      field: 'depositedAmount',
      by: amount,
      atMost: Number.MAX_SAFE_INTEGER,
      otherwise,
    });
    return reply.one(201, deposits.create(scope, { transferId, amount }));
  },
} satisfies StablesHandlers;
