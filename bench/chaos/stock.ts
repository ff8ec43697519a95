import { IdempotencyConfig, makeIdempotent } from '@aws-lambda-powertools/idempotency';
import { DynamoDBPersistenceLayer } from '@aws-lambda-powertools/idempotency/dynamodb';
import { PutCommand } from '@aws-sdk/lib-dynamodb';
import type { APIGatewayProxyEventV2, Context } from 'aws-lambda';
import { charge, documents, ledgerEntry } from './effects.js';

/** Powertools as its guide sets it up. It passes the client's key on to the processor, as a careful team would. */
export const handler = makeIdempotent(
  async ({ body, headers }: APIGatewayProxyEventV2, _context: Context) => {
    const { payment } = JSON.parse(body ?? '');
    await charge(payment, String(headers['idempotency-key']));
    const entry = ledgerEntry(payment);
    await documents.send(new PutCommand(entry));
    return { statusCode: 201, body: JSON.stringify(entry.Item) };
  },
  {
    persistenceStore: new DynamoDBPersistenceLayer({ tableName: process.env.IDEMPOTENCY_TABLE ?? '' }),
    config: new IdempotencyConfig({
      eventKeyJmesPath: 'headers."idempotency-key"',
      payloadValidationJmesPath: 'powertools_json(body)',
      expiresAfterSeconds: 24 * 3600,
    }),
  },
);
