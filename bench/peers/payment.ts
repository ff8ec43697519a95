import { randomUUID } from 'node:crypto';
import type { APIGatewayProxyEventV2 } from 'aws-lambda';

/** The business logic that every peer runs. `lines` makes the response as large as a case needs. */
export function makePayment({ body }: APIGatewayProxyEventV2): { id: string; [field: string]: unknown } {
  const { amount, currency, lines = 0 } = JSON.parse(body ?? '{}');
  const items = Array.from({ length: lines }, (_, line) => ({
    id: randomUUID(),
    description: `Order line ${line}`,
    amount: Math.floor(Math.random() * 100_000),
    currency,
  }));
  return { id: randomUUID(), status: 'succeeded', amount, currency, items };
}

export function created(payment: object): { statusCode: number; headers: Record<string, string>; body: string } {
  return { statusCode: 201, headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(payment) };
}
