import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { json, stripe } from 'idemgate';
import Stripe from 'stripe';
import { listen } from '../../lib/local/loopback.js';
import { httpEvent, lambdaContext } from '../support/events.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { paymentApp } from '../support/payments-app.js';
import { useStorage } from '../support/storage.js';

const storage = useStorage();
const CHARGE = { amount: 1999, currency: 'eur' };
let gateway;
let link;
let app;
let handle;
let client;

beforeAll(async () => {
  const server = createServer(async (request, response) => {
    const { method, url: path, headers } = request;
    const event = httpEvent({ method, path, key: headers['idempotency-key'], body: await buffer(request) });
    const answer = await app.instance(handle)(event, lambdaContext());
    response.writeHead(answer.statusCode, answer.headers).end(answer.body);
  });
  gateway = await listen(server);
  link = await startFaultProxy(gateway.url);
  const { hostname: host, port } = new URL(link.url);
  client = new Stripe('sk_test_local', { host, port, protocol: 'http', maxNetworkRetries: 4, telemetry: false });
});
afterAll(() => Promise.all([link.close(), gateway.close()]));
beforeEach(() => {
  app = paymentApp({ contract: stripe });
  handle = undefined;
  link.intercept = undefined;
});

describe("Stripe's own SDK, against the stripe contract", () => {
  test.each(['staged', 'downstream'])('with replies dropped, each call is one %s charge', async (effect) => {
    app = paymentApp({ contract: stripe, effect });
    const sends = new Map();
    link.intercept = ({ headers: { 'idempotency-key': key } }) => {
      sends.set(key, (sends.get(key) ?? 0) + 1);
      return sends.get(key) <= 2 ? 'replyLost' : undefined;
    };
    const intents = await Promise.all(Array.from({ length: 10 }, () => client.paymentIntents.create(CHARGE)));

    expect([...sends.values()]).toEqual(Array(10).fill(3));
    expect((await storage.ledger(app.name)).map(({ id }) => id).sort()).toEqual(intents.map(({ id }) => id).sort());
    expect(intents[0].lastResponse.headers['idempotent-replayed']).toBe('true');
  });

  test('other parameters raise its idempotency error', async () => {
    await client.paymentIntents.create(CHARGE, { idempotencyKey: 'k' });
    await expect(client.paymentIntents.create({ ...CHARGE, amount: 1 }, { idempotencyKey: 'k' })).rejects.toMatchObject(
      {
        type: 'StripeIdempotencyError',
        statusCode: 400,
      },
    );
  });

  test('it waits out a request in flight, and gets the first answer', async () => {
    const first = await app.pause({ path: '/v1/payment_intents', key: 'k', body: 'amount=1999&currency=eur' });
    const replies = [];
    link.intercept = async (call) => {
      replies.push(await call.land());
      await first.resume();
    };
    const intent = await client.paymentIntents.create(CHARGE, { idempotencyKey: 'k' });
    expect(replies).toMatchObject([{ status: 409, headers: { 'stripe-should-retry': 'true' } }, { status: 201 }]);
    expect(await storage.ledger(app.name)).toMatchObject([{ id: intent.id }]);
  });

  test('a 500 is stored once execution has begun, and the SDK is told to stop', async () => {
    handle = () => json(500, { error: { type: 'api_error', message: 'Failed' } });
    let sends = 0;
    link.intercept = () => void sends++;
    await expect(client.paymentIntents.create(CHARGE)).rejects.toMatchObject({ type: 'StripeAPIError' });
    expect({ sends, runs: app.runs }).toEqual({ sends: 2, runs: 1 });
  });
});
