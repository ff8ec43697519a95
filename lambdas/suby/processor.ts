import { setTimeout as sleep } from 'node:timers/promises';
import { TransactionCanceledException } from '@aws-sdk/client-dynamodb';
import { TransactWriteCommand } from '@aws-sdk/lib-dynamodb';
import { ApiError, type Write } from 'idemgate';
import { callDatabase, getItem, TableName } from '../shared/database.js';
import { digest, type ItemKey, itemKey } from '../shared/layout.js';

// A simulated card processor. Like a real one it writes its own records at once, outside the API's transaction, so
// only the idempotency key that it is given stands between a retry and a second charge.

const SLOW_CARD_MS = 2000;

export interface ChargeRequest {
  readonly amount: number;
  readonly currency: string;
  readonly instrument: string;
}

export interface RefundRequest {
  readonly chargeId: string;
  readonly amount: number;
}

interface Movement {
  readonly type: 'charge' | 'refund';
  readonly amount: number;
  readonly parameters: string;
}

/** The id of the charge, or nothing if the card is declined. */
export async function charge(idempotencyKey: string, request: ChargeRequest): Promise<string | undefined> {
  const { amount, currency, instrument } = request;
  const id = movementId(idempotencyKey);
  const movement: Movement = { type: 'charge', amount, parameters: digest(`${amount} ${currency} ${instrument}`) };
  if (instrument === 'tok_unavailable') {
    throw new ApiError(503, 'PROCESSOR_UNAVAILABLE', 'The card processor is unavailable. Retry the request');
  }
  if (instrument === 'tok_declined') return (await wasMade(id, movement)) ? id : undefined;
  if (instrument === 'tok_slow') await sleep(SLOW_CARD_MS);
  return (await record(id, movement)) ? id : undefined;
}

/** The id of the refund, or nothing if it would take the refunds past the charge. */
export async function refund(idempotencyKey: string, { chargeId, amount }: RefundRequest): Promise<string | undefined> {
  const id = movementId(idempotencyKey);
  const Update = {
    TableName,
    Key: keyOf(chargeId),
    UpdateExpression: 'SET refundable = refundable - :amount',
    ConditionExpression: 'refundable >= :amount',
    ExpressionAttributeValues: { ':amount': amount },
  };
  return (await record(id, { type: 'refund', amount, parameters: `${amount} ${chargeId}` }, { Update }))
    ? id
    : undefined;
}

/** Whether the movement stands, from this call or an earlier one with its key. */
async function record(id: string, movement: Movement, ...others: Write[]): Promise<boolean> {
  const Item = { ...keyOf(id), ...movement, ...(movement.type === 'charge' && { refundable: movement.amount }) };
  const Put = { TableName, Item, ConditionExpression: 'attribute_not_exists(pk)' };
  const command = new TransactWriteCommand({ TransactItems: [{ Put }, ...others] });
  const isNew = await callDatabase(async (client, options) => {
    try {
      await client.send(command, options);
      return true;
    } catch (error) {
      const reasons = error instanceof TransactionCanceledException ? error.CancellationReasons : undefined;
      // A conflict may be an earlier attempt that is still committing, so it decides nothing.
      const isRefusal = reasons?.every(({ Code }) => Code === 'ConditionalCheckFailed' || Code === 'None');
      if (isRefusal) return false;
      throw error;
    }
  });
  return isNew || wasMade(id, movement);
}

async function wasMade(id: string, movement: Movement): Promise<boolean> {
  const earlier = await getItem<Movement>(keyOf(id));
  if (earlier && earlier.parameters !== movement.parameters) {
    const message = 'This Idempotency-Key already reached the card processor with other parameters';
    throw new ApiError(422, 'IDEMPOTENCY_KEY_CONFLICT', message);
  }
  return earlier !== undefined;
}

function movementId(idempotencyKey: string): string {
  return `proc_${digest(idempotencyKey).slice(0, 32)}`;
}

function keyOf(id: string): ItemKey {
  return itemKey('suby', ['processor', id]);
}
