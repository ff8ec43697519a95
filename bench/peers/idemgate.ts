import { stage, suby, withIdempotency } from 'idemgate';
import { created, makePayment } from './payment.js';

const { PAYMENTS_TABLE } = process.env;

export const handler = withIdempotency(
  async (event) => {
    const payment = makePayment(event);
    if (PAYMENTS_TABLE) stage({ Put: { TableName: PAYMENTS_TABLE, Item: { id: payment.id } } });
    return created(payment);
  },
  { contract: suby, scope: ({ headers }) => headers['x-account'] },
);
