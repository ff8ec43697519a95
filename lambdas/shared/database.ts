import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocumentClient, GetCommand } from '@aws-sdk/lib-dynamodb';
import { ApiError, deadlineSignal } from 'idemgate';
import type { ItemKey } from './layout.js';

const CALL_TIMEOUT_MS = 2000;

export const TableName = process.env.RESOURCE_TABLE;

const documents = DynamoDBDocumentClient.from(new DynamoDBClient({ maxAttempts: 2 }));

/** One call to the resource table, inside the invocation's deadline. A failure tells the client to retry. */
export async function callDatabase<T>(
  call: (client: DynamoDBDocumentClient, options: { abortSignal: AbortSignal }) => Promise<T>,
): Promise<T> {
  try {
    return await call(documents, { abortSignal: deadlineSignal(CALL_TIMEOUT_MS) });
  } catch (cause) {
    throw new ApiError(503, 'SERVICE_UNAVAILABLE', 'Temporarily unavailable. Retry the request', { cause });
  }
}

export async function getItem<Item>(Key: ItemKey): Promise<Item | undefined> {
  const command = new GetCommand({ TableName, Key, ConsistentRead: true });
  return (await callDatabase((client, options) => client.send(command, options))).Item as Item | undefined;
}
