import { DynamoDBClient } from '@aws-sdk/client-dynamodb';

let shared: DynamoDBClient | undefined;

/** One attempt per call: `Database` retries, since only it knows how much time is left. */
export function defaultClient(): DynamoDBClient {
  shared ??= new DynamoDBClient({ maxAttempts: 1 });
  return shared;
}
