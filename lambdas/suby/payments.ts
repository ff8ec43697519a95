import { ApiError, downstreamKey } from 'idemgate';
import { Collection } from '../shared/collection.js';
import { digest } from '../shared/layout.js';
import { readHandlers } from '../shared/read-handlers.js';
import { reply, type SubyHandlers } from './envelope.js';
import { charge } from './processor.js';

const DECLINED = 402;

interface Payment {
  readonly status: 'succeeded' | 'declined';
  readonly amount: number;
  readonly refundedAmount: number;
  readonly currency: string;
  readonly method: 'CARD';
  readonly customerId: string;
  readonly externalRef?: string;
  readonly processorId?: string;
}

export const payments = new Collection<Payment>('suby', 'payment', 'pay');

// Items, not an index: an index lags, and a client that searches to learn whether it paid must not be told no.
function paymentsWithRef(externalRef: string): Collection<object> {
  return new Collection('suby', `paymentRef#${digest(externalRef)}`, 'pay');
}

export const paymentHandlers = {
  ...readHandlers(reply, { Payment: payments }),

  async createPayment({ scope, body: { card, ...details } }) {
    const { amount, currency, externalRef } = details;
    const processorId = await charge(downstreamKey(), { amount, currency, instrument: card.tokenizedInstrument });
    const status = processorId ? 'succeeded' : 'declined';
    const payment = payments.create(
      scope,
      { status, ...details, refundedAmount: 0, processorId },
      { keepOnStatus: DECLINED },
    );
    if (externalRef) paymentsWithRef(externalRef).create(scope, {}, { id: payment.id, keepOnStatus: DECLINED });
    if (!processorId) throw new ApiError(DECLINED, 'CARD_DECLINED', `The card was declined. See payment ${payment.id}`);
    return reply.one(201, payment);
  },

  async listPayments({ scope, query }) {
    if (!query.externalRef) return reply.page(await payments.list(scope, query));
    const { data, nextCursor } = await paymentsWithRef(query.externalRef).list(scope, query);
    return reply.page({ data: await Promise.all(data.map(({ id }) => payments.get(scope, id))), nextCursor });
  },
} satisfies SubyHandlers;
