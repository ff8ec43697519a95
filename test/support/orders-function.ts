import { createHandler, defineApi, downstreamKey, json, stables } from 'idemgate';

export const ordersApi = defineApi({
  name: 'orders',
  contract: stables,
  operations: {
    order: { route: 'POST /orders' },
    payout: { route: 'POST /payouts', onCrash: 'hold', compareRequests: true },
    note: { route: 'POST /notes', keyRequired: false },
  },
});

/** Answers with the status that the request names, or dies. */
function obey({ event: { headers } }) {
  if (headers['x-status'] === 'die') process.kill(process.pid, 'SIGKILL');
  return json(Number(headers['x-status'] ?? 201), { id: downstreamKey() });
}

export const handler =
  process.env.AWS_LAMBDA_FUNCTION_NAME &&
  createHandler(ordersApi, {
    scope: ({ headers }) => headers['x-account'],
    operations: { order: obey, payout: obey, note: obey },
  });
