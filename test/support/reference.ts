import { randomUUID } from 'node:crypto';
import { DynamoDBDocumentClient, TransactWriteCommand } from '@aws-sdk/lib-dynamodb';
import { issueApiKey } from '../../lambdas/shared/credentials.js';
import { addDemoCredentials } from '../../lib/reference/demo.js';
import { useStack } from './stack.js';
import { scan } from './tables.js';

export const PAYMENT = {
  amount: 1999,
  currency: 'EUR',
  method: 'CARD',
  customerId: 'cus_1',
  card: { tokenizedInstrument: 'tok_visa' },
};
export const QUOTE = { sourceCurrency: 'USD', targetCurrency: 'AUD', amount: 10_000 };
export const CUSTOMER = { email: 'billing@example.com', name: 'Example Ltd' };
export const withCard = (tokenizedInstrument) => ({ ...PAYMENT, card: { tokenizedInstrument } });

/** The synthesized reference stack, with clients for its two APIs. */
export function useReference() {
  const reference = useStack(process.env.REFERENCE_ASSEMBLY, addDemoCredentials);
  return Object.assign(reference, {
    items: (output) => scan(reference.database, reference.outputs[output]),
    charges: async () => (await reference.items('ResourceTable')).filter(({ type }) => type === 'charge').length,

    /** A client for an account that no other test uses. */
    async tenant(api, account = randomUUID(), environment = 'sandbox') {
      const owner = { TableName: reference.outputs.ResourceTable, api, tenant: [account, environment] };
      const { secret, writes } = issueApiKey(owner, 'test');
      await DynamoDBDocumentClient.from(reference.database).send(new TransactWriteCommand({ TransactItems: writes }));
      return { ...reference.client(api, secret), account };
    },

    client(api, secret) {
      const credential = api === 'suby' ? { 'X-Suby-Api-Key': secret } : { Authorization: `Bearer ${secret}` };
      async function send(method, path, { key, body, headers } = {}) {
        const response = await fetch(`${reference.url}${api === 'suby' ? '/v3' : '/api/v1'}${path}`, {
          method,
          headers: {
            'Content-Type': 'application/json',
            ...(secret && credential),
            ...(key !== undefined && { 'Idempotency-Key': key }),
            ...headers,
          },
          body: typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
        });
        const text = await response.text();
        const json = JSON.parse(text);
        const isReplay = response.headers.get('idempotent-replayed') === 'true';
        return { status: response.status, headers: response.headers, text, json, isReplay, data: json.data ?? json };
      }
      return {
        secret,
        credential,
        send,
        post: (path, body, key = randomUUID()) => send('POST', path, { body, key }),
        read: async (path) => (await send('GET', path)).data,
        async create(path, body) {
          const response = await send('POST', path, { body, key: randomUUID() });
          expect(response).toMatchObject({ status: 201 });
          return response.data;
        },
      };
    },
  });
}
