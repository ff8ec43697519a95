import { Collection } from '../shared/collection.js';
import { readHandlers } from '../shared/read-handlers.js';
import { reply, type SubyHandlers } from './envelope.js';

interface CheckoutSession {
  readonly status: 'open';
  readonly amount: number;
  readonly currency: string;
  readonly customerId?: string;
  readonly successUrl?: string;
}

const setupIntents = new Collection<{ status: 'pending'; customerId: string }>('suby', 'setupIntent', 'seti');
const sessions = new Collection<CheckoutSession>('suby', 'checkoutSession', 'cs');

export const checkoutHandlers = {
  ...readHandlers(reply, { SetupIntent: setupIntents, CheckoutSession: sessions }),
  createSetupIntent: ({ scope, body }) => reply.one(201, setupIntents.create(scope, { status: 'pending', ...body })),
  createCheckoutSession: ({ scope, body }) => reply.one(201, sessions.create(scope, { status: 'open', ...body })),
} satisfies SubyHandlers;
