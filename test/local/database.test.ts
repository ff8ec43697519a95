import { randomUUID } from 'node:crypto';
import { TransactWriteCommand } from '@aws-sdk/lib-dynamodb';
import { useStorage } from '../support/storage.js';

// What the embedded database's front adds to dynalite. CI runs the same tests on moto.
const storage = useStorage();
const embeddedOnly = process.env.DYNAMODB_ENDPOINT ? test.skip : test;
let payment;
const on = (id) => ({ TableName: storage.ledgerTable, Key: { payment, id } });
const add = (id, n) => ({
  Update: { ...on(id), UpdateExpression: 'ADD n :n', ExpressionAttributeValues: { ':n': n } },
});
const transact = (TransactItems, ClientRequestToken) =>
  storage.documents.send(new TransactWriteCommand({ TransactItems, ClientRequestToken }));

beforeEach(async () => {
  payment = randomUUID();
  await transact([add('a', 1), add('b', 1), add('c', 1)]);
});

test('a failed condition undoes every action, and gives a reason for each', async () => {
  const before = await storage.ledger(payment);
  const check = {
    ...on('c'),
    ConditionExpression: 'attribute_not_exists(id)',
    ReturnValuesOnConditionCheckFailure: 'ALL_OLD',
  };
  await expect(
    transact([add('a', 1), { Delete: on('b') }, { ConditionCheck: check }, add('new', 1)]),
  ).rejects.toMatchObject({
    name: 'TransactionCanceledException',
    CancellationReasons: [
      { Code: 'None' },
      { Code: 'None' },
      { Code: 'ConditionalCheckFailed', Item: { n: { N: '1' } } },
      { Code: 'None' },
    ],
  });
  expect(await storage.ledger(payment)).toEqual(before);
});

test('two actions on one item are refused', async () => {
  await expect(transact([add('a', 1), add('a', 1)])).rejects.toMatchObject({ name: 'ValidationException' });
});

test('a reader never sees half of a transaction', async () => {
  const moves = Array.from({ length: 20 }, () =>
    transact([add('a', -1), add('b', 1)]).then(() => storage.ledger(payment)),
  );
  for (const [a, b] of await Promise.all(moves)) expect(a.n + b.n).toBe(2);
});

// moto ignores the token.
embeddedOnly('a repeated token applies once, and refuses other parameters', async () => {
  const token = randomUUID();
  for (let send = 0; send < 2; send++) await transact([add('a', 1)], token);
  expect((await storage.ledger(payment))[0].n).toBe(2);
  await expect(transact([add('a', 5)], token)).rejects.toMatchObject({ name: 'IdempotentParameterMismatchException' });
});
