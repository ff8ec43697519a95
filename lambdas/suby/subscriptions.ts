import { ApiError } from 'idemgate';
import { Collection } from '../shared/collection.js';
import { readHandlers } from '../shared/read-handlers.js';
import { reply, type SubyHandlers } from './envelope.js';

interface Subscription {
  readonly status: 'active' | 'canceled';
  readonly customerId: string;
  readonly amount: number;
  readonly currency: string;
  readonly interval: string;
}

const subscriptions = new Collection<Subscription>('suby', 'subscription', 'sub');

export const subscriptionHandlers = {
  ...readHandlers(reply, { Subscription: subscriptions }),

  createSubscription: ({ scope, body }) => reply.one(201, subscriptions.create(scope, { status: 'active', ...body })),

  async updateSubscription({ scope, params, body }) {
    const otherwise = new ApiError(409, 'SUBSCRIPTION_CANCELED', 'A canceled subscription cannot be changed');
    return reply.one(
      200,
      await subscriptions.update(scope, params.id, body, { field: 'status', is: 'active', otherwise }),
    );
  },

  cancelSubscription: async ({ scope, params }) =>
    reply.one(200, await subscriptions.update(scope, params.id, { status: 'canceled' })),
} satisfies SubyHandlers;
