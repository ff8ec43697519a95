import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocumentClient, GetCommand } from '@aws-sdk/lib-dynamodb';
import { suby, withIdempotency } from 'idemgate';

const client = DynamoDBDocumentClient.from(new DynamoDBClient({}));
const read = { TableName: process.env.LEDGER_TABLE, Key: { payment: 'none', id: 'none' } };

export const handler = withIdempotency(() => client.send(new GetCommand(read)), {
  contract: suby,
  scope: () => 'acme',
});
