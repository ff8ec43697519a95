import { PAST_LEASE_MS } from '../support/clock.js';
import { useOrdersStack } from '../support/orders-stack.js';
import { startBin } from '../support/processes.js';

const stack = useOrdersStack();
const run = (parameters, input) =>
  startBin('idemgate', [...parameters, '--outputs', stack.outputsFile], { env: stack.commandEnvironment, input }).ended;
const named = (key) => ['--scope', 'acme', '--key', key];
const inspect = async (...parameters) => JSON.parse((await run(['inspect', ...parameters, '--json'])).stdout).records;
const REASON = ['--reason', 'The bank has no such payout'];

test('a held key is found, inspected, released and retried', async () => {
  expect((await stack.post('/payouts', 'held', { 'x-status': 'die' })).status).toBe(500);
  const early = await run(['release', ...named('held'), ...REASON, '--yes']);
  expect(early).toMatchObject({ code: 1, stdout: expect.stringContaining('lease is live') });

  stack.advanceClock(PAST_LEASE_MS);
  expect((await stack.post('/payouts', 'held')).status).toBe(409);
  const { recordId, signals } = JSON.parse(stack.served.at(-1).logs[0]);
  expect(signals).toBe('held');
  expect(await inspect(recordId)).toMatchObject([
    { state: 'held', operation: 'payout', attempts: 1, historyQuery: expect.stringContaining(recordId) },
  ]);

  expect(await run(['release', recordId, ...REASON], '')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('not confirmed'),
  });
  expect((await stack.post('/payouts', 'held')).status).toBe(409);
  expect(await run(['release', recordId, ...REASON, '--by', 'on-call'], 'y\n')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Release? [y/N]'),
  });

  expect((await stack.post('/payouts', 'held')).status).toBe(201);
  const { requestId } = JSON.parse(stack.served.at(-1).logs[0]);
  expect(await inspect(...named('held'))).toMatchObject([
    {
      recordId,
      requestId,
      state: 'completed',
      attempts: 2,
      status: 201,
      releasedBy: 'on-call',
      releaseReason: REASON[1],
      firstRequestId: expect.any(String),
    },
  ]);
  const late = await run(['release', recordId, ...REASON, '--yes']);
  expect(late).toMatchObject({ code: 1, stdout: expect.stringContaining('It is completed') });
});

test('a tenant and a raw key find every record, and the body comes only on request', async () => {
  const [order, note] = [await stack.post('/orders', 'shared'), await stack.post('/notes', 'shared')];
  const plain = await run(['inspect', ...named('shared')]);
  expect(plain).toMatchObject({ code: 0, stdout: expect.stringMatching(/operation +order\n.*operation +note\n/s) });
  expect(plain.stdout).not.toContain(JSON.parse(order.text).id);
  expect(await inspect(...named('shared'), '--operation', 'note', '--body')).toMatchObject([{ body: note.text }]);
  const vague = await run(['release', ...named('shared'), ...REASON, '--yes']);
  expect(vague).toMatchObject({ code: 2, stderr: expect.stringContaining('Several records match') });
});

test('a release changes nothing if the record moves on while the operator is deciding', async () => {
  await stack.post('/orders', 'abandoned', { 'x-status': 'die' });
  stack.advanceClock(PAST_LEASE_MS);
  const parameters = ['release', ...named('abandoned'), ...REASON, '--outputs', stack.outputsFile];
  const releasing = startBin('idemgate', parameters, { env: stack.commandEnvironment, keepsInput: true });
  await releasing.waitFor(/abandoned.*Release\?/s);
  const { text } = await stack.post('/orders', 'abandoned');
  releasing.child.stdin.end('y\n');
  expect(await releasing.ended).toMatchObject({ code: 1, stdout: expect.stringContaining('changed meanwhile') });
  expect(await inspect(...named('abandoned'), '--body')).toMatchObject([{ state: 'completed', body: text }]);
});

test.each([
  [['inspect', ...named('never')], 1, /No record/],
  [['inspect', '--key', 'k'], 2, /--scope and --key/],
  [['inspect', ...named('k'), '--operation', 'typo'], 2, /No operation "typo"/],
  [['inspect', 'orders#0', '--body'], 2, /sealed/],
  [['inspect', 'orders#0', '--stack', 'Typo'], 2, /Use one of: Orders/],
  [['release', 'orders#0'], 2, /--reason/],
])('%j exits with %d and a plain message', async (parameters, code, message) => {
  const { stdout, stderr, ...ended } = await run(parameters);
  expect([ended.code, stdout + stderr]).toEqual([code, expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test('a database that cannot be reached is an error, not "no record"', async () => {
  const { code, stdout } = await startBin('idemgate', [
    'inspect',
    ...named('k'),
    '--json',
    '--outputs',
    stack.outputsFile,
  ]).ended;
  expect([code, JSON.parse(stdout)]).toEqual([2, { error: expect.stringContaining('Could not read the table') }]);
});

test.each(['dev', 'inspect', 'release', 'check', 'openapi'])('%s has --help', async (command) => {
  expect(await startBin('idemgate', [command, '--help']).ended).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`Usage: idemgate ${command}`),
  });
});
