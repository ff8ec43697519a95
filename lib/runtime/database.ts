import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  type PutItemInput,
  type TransactWriteItem,
  TransactWriteItemsCommand,
} from '@aws-sdk/client-dynamodb';
import type { Deadline } from './deadline.js';
import type { Item } from './item-size.js';
import { isRejection } from './store-failure.js';

/** A `DynamoDBClient` or a `DynamoDBDocumentClient`. */
export interface DatabaseClient {
  send(command: never, options?: { abortSignal?: AbortSignal }): Promise<unknown>;
}

/** How long one attempt, and all attempts together, may take. The invocation's deadline shortens both. */
export interface Patience {
  readonly attemptMs: number;
  readonly totalMs: number;
}

/** The time that a request has, and how much of it went on waiting for DynamoDB. */
interface Budget {
  readonly deadline: Deadline;
  storeMs: number;
}

type Send<T> = (options: { abortSignal: AbortSignal }) => Promise<T>;

export const USUAL: Patience = { attemptMs: 1500, totalMs: 3000 };
export const BULK: Patience = { attemptMs: 5000, totalMs: 10_000 };
export const LAST_TRY: Patience = { attemptMs: 1000, totalMs: 1000 };

const MAX_ATTEMPTS = 6;
const FIRST_BACKOFF_MS = 10;

/** One request's calls to DynamoDB, with bounded retries inside its deadline. Each call must be safe to repeat. */
export class Database {
  readonly #client: Pick<DynamoDBClient, 'send'>;
  readonly #budget: Budget;
  #callsRunning = 0;
  #waitingSince = 0;

  constructor(client: DatabaseClient, budget: Budget) {
    this.#client = client as DynamoDBClient;
    this.#budget = budget;
  }

  async get(TableName: string, id: string, patience = USUAL): Promise<Item | undefined> {
    const input = { TableName, Key: { id: { S: id } }, ConsistentRead: true };
    return (await this.#call((options) => this.#client.send(new GetItemCommand(input), options), patience)).Item;
  }

  async put(input: PutItemInput, patience = USUAL): Promise<void> {
    await this.#call((options) => this.#client.send(new PutItemCommand(input), options), patience);
  }

  async transact(TransactItems: TransactWriteItem[], patience = USUAL): Promise<void> {
    // One token for all attempts, so that DynamoDB applies them once even when no record guards them.
    const input = { TransactItems, ClientRequestToken: randomUUID() };
    await this.#call((options) => this.#client.send(new TransactWriteItemsCommand(input), options), patience);
  }

  async #call<T>(send: Send<T>, patience: Patience): Promise<T> {
    // Calls in parallel count once.
    if (this.#callsRunning++ === 0) this.#waitingSince = performance.now();
    try {
      return await this.#retry(send, patience);
    } finally {
      if (--this.#callsRunning === 0) this.#budget.storeMs += performance.now() - this.#waitingSince;
    }
  }

  async #retry<T>(send: Send<T>, patience: Patience): Promise<T> {
    const giveUpAt = performance.now() + patience.totalMs;
    const timeoutMs = (): number =>
      this.#budget.deadline.timeoutMs(Math.min(patience.attemptMs, giveUpAt - performance.now()));
    for (let attempt = 1; ; attempt++) {
      try {
        return await within(timeoutMs(), send);
      } catch (error) {
        const backoffMs = FIRST_BACKOFF_MS * 2 ** (attempt - 1) * (0.5 + Math.random() / 2);
        if (isRejection(error) || attempt === MAX_ATTEMPTS || timeoutMs() < 2 * backoffMs) throw error;
        await sleep(backoffMs);
      }
    }
  }
}

// An abort alone is not enough: a caller's client may be asleep between retries, or waiting for credentials.
function within<T>(timeoutMs: number, send: Send<T>): Promise<T> {
  if (timeoutMs <= 0) return Promise.reject(new Error('The invocation has no time left for a call to DynamoDB'));
  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    const timer = setTimeout(() => {
      reject(new Error(`DynamoDB did not answer within ${timeoutMs} ms`));
      controller.abort();
    }, timeoutMs);
    send({ abortSignal: controller.signal })
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}
