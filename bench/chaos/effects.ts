import { randomUUID } from 'node:crypto';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocumentClient, PutCommand } from '@aws-sdk/lib-dynamodb';

// Tells the proxy which process is calling, so that it can kill that one.
process.env.AWS_SESSION_TOKEN = String(process.pid);

const { LEDGER_TABLE, CHARGES_TABLE } = process.env;

export const documents = DynamoDBDocumentClient.from(new DynamoDBClient({}));

/** A processor that honours its key: the same key is the same row. */
export async function charge(payment: string, key: string): Promise<void> {
  await documents.send(new PutCommand({ TableName: CHARGES_TABLE, Item: { payment, id: key } }));
}

export function ledgerEntry(payment: string): { TableName: string | undefined; Item: { payment: string; id: string } } {
  return { TableName: LEDGER_TABLE, Item: { payment, id: randomUUID() } };
}
