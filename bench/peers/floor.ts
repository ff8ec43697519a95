import { request } from 'node:https';
import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { created, makePayment } from './payment.js';

function call(): Promise<void> {
  return new Promise((resolve, reject) => {
    request(process.env.AWS_ENDPOINT_URL ?? '', { method: 'POST' }, (reply) => reply.resume().on('end', resolve))
      .on('error', reject)
      .end('{}');
  });
}

/** Two unsigned HTTPS calls and nothing else: what no layer can go below. */
export async function handler(event: APIGatewayProxyEventV2): Promise<{ statusCode: number }> {
  await call();
  const response = created(makePayment(event));
  await call();
  return response;
}
