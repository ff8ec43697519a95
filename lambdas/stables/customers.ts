import { randomUUID } from 'node:crypto';
import { Collection } from '../shared/collection.js';
import { readHandlers } from '../shared/read-handlers.js';
import { reply, type StablesHandlers } from './envelope.js';

interface Customer {
  readonly email: string;
  readonly name: string;
  readonly metadata: Readonly<Record<string, string>>;
}

interface VerificationLink {
  readonly customerId: string;
  readonly url: string;
  readonly redirectUrl?: string;
}

export const customers = new Collection<Customer>('stables', 'customer', 'cus');
const links = new Collection<VerificationLink>('stables', 'verificationLink', 'link');

export const customerHandlers = {
  ...readHandlers(reply, { Customer: customers, VerificationLink: links }),

  createCustomer: ({ scope, body }) => reply.one(201, customers.create(scope, { ...body, metadata: {} })),

  replaceCustomerMetadata: async ({ scope, params, body }) =>
    reply.one(200, await customers.update(scope, params.id, body)),

  async createVerificationLink({ scope, params, body }) {
    const { id: customerId } = await customers.get(scope, params.id);
    return reply.one(201, links.create(scope, { customerId, url: `https://verify.example/${randomUUID()}`, ...body }));
  },
} satisfies StablesHandlers;
