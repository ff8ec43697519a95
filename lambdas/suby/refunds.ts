import { ApiError, downstreamKey } from 'idemgate';
import { Collection } from '../shared/collection.js';
import { readHandlers } from '../shared/read-handlers.js';
import { reply, type SubyHandlers } from './envelope.js';
import { payments } from './payments.js';
import { refund } from './processor.js';

interface Refund {
  readonly status: 'succeeded';
  readonly paymentId: string;
  readonly amount: number;
  readonly currency: string;
  readonly processorId: string;
}

const refunds = new Collection<Refund>('suby', 'refund', 'ref');

export const refundHandlers = {
  ...readHandlers(reply, { Refund: refunds }),

  async createRefund({ scope, body: { paymentId, amount } }) {
    const payment = await payments.get(scope, paymentId);
    if (!payment.processorId)
      throw new ApiError(422, 'PAYMENT_NOT_REFUNDABLE', 'A declined payment cannot be refunded');
    const tooMuch = new ApiError(422, 'REFUND_EXCEEDS_PAYMENT', 'Refunds may not add up to more than the payment');
    const processorId = await refund(downstreamKey(), { chargeId: payment.processorId, amount });
    if (!processorId) throw tooMuch;
    payments.increase(scope, paymentId, {
      field: 'refundedAmount',
      by: amount,
      atMost: payment.amount,
      otherwise: tooMuch,
    });
    const { currency } = payment;
    return reply.one(201, refunds.create(scope, { status: 'succeeded', paymentId, amount, currency, processorId }));
  },
} satisfies SubyHandlers;
