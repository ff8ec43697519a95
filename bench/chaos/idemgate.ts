import { downstreamKey, json, stage, suby, withIdempotency } from 'idemgate';
import { charge, ledgerEntry } from './effects.js';

export const handler = withIdempotency(
  async ({ body }) => {
    const { payment } = JSON.parse(body ?? '');
    await charge(payment, downstreamKey());
    const Put = ledgerEntry(payment);
    stage({ Put });
    return json(201, Put.Item);
  },
  { contract: suby, scope: () => 'acme' },
);
