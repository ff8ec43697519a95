import { randomBytes } from 'node:crypto';
import { stables, suby } from 'idemgate';
import { PAST_LEASE_MS, privateClock } from '../support/clock.js';
import { paymentApp } from '../support/payments-app.js';
import { killCaller, useFunction } from '../support/processes.js';
import { useStorage } from '../support/storage.js';

const storage = useStorage();
const invoke = useFunction('test/support/payments-process.ts');
const interceptors = new Map();
const SPILLS = randomBytes(9000).toString('base64');

beforeAll(() => {
  storage.proxy.intercept = (call) => interceptors.get(/"id": ?\{"S": ?"([\w-]{36})/.exec(call.body)?.[1])?.(call);
});

/** Each names its calls to the database, in order, and brings a key to the state in which it starts. */
const SCENARIOS = {
  'a first request': { calls: ['claim', 'commit'] },
  'a replay': { calls: ['claim'], prepare: (trial) => trial.send() },
  'a release': { calls: ['claim', 'release'], fails: true },
  'a takeover': {
    calls: ['claim', 'takeover', 'commit'],
    async prepare(trial) {
      await trial.clock.run(() => trial.app.pause());
      trial.clock.offsetMs += PAST_LEASE_MS;
    },
  },
  'a large first request': { calls: ['claim', 'part', 'commit'], padding: SPILLS },
  'a large replay': { calls: ['claim', 'part'], padding: SPILLS, prepare: (trial) => trial.send() },
};

const FAULTS = {
  ...Object.fromEntries(
    ['requestLost', 'replyLost', 'throttled', 'serverError', 'conflict'].flatMap((fault) => [
      [`${fault} once`, { strike: () => fault }],
      [`${fault} from then on`, { strike: () => fault, lasts: true }],
    ]),
  ),
  'reply delayed past the lease': {
    async strike(call, trial) {
      await call.land();
      await trial.retryAfterLease();
    },
  },
  'request delayed past the lease': { strike: (_, trial) => trial.retryAfterLease() },
  'SIGKILL before it lands': {
    inOwnProcess: true,
    strike(call) {
      killCaller(call);
      return 'requestLost';
    },
  },
  'SIGKILL after it lands': {
    inOwnProcess: true,
    strike: (call) => call.land().then(() => killCaller(call)),
  },
};

function newTrial(contract, effect, padding) {
  const trial = {
    app: paymentApp({ contract, effect }),
    clock: privateClock(),
    answers: [],
    async send(fails) {
      const handle = async (pay) => ({ ...(await pay({ padding })), ...(fails && { statusCode: 500 }) });
      const response = await trial.clock.run(() => trial.app.send({}, handle));
      trial.answers.push(response);
      return response;
    },
    async retryAfterLease() {
      trial.clock.offsetMs += PAST_LEASE_MS;
      expect((await trial.send()).statusCode).toBe(201);
    },
  };
  return trial;
}

for (const contract of [suby, stables]) {
  for (const effect of ['staged', 'downstream']) {
    describe.each(Object.entries(SCENARIOS))(`${contract.name}, ${effect} effect, %s`, (_, scenario) => {
      const { calls, prepare, fails, padding } = scenario;

      test.concurrent('makes exactly the calls that the matrix strikes', async () => {
        const trial = newTrial(contract, effect, padding);
        await prepare?.(trial);
        const seen = new Set();
        interceptors.set(trial.app.name, (call) => void seen.add(call.body));
        await trial.send(fails);
        expect(seen.size).toBe(calls.length);
      });

      const cells = calls.flatMap((call, index) => Object.keys(FAULTS).map((fault) => [call, fault, index]));
      test.concurrent.each(cells)('%s, %s: one payment', async (_call, faultName, index) => {
        const { strike, lasts, inOwnProcess } = FAULTS[faultName];
        const trial = newTrial(contract, effect, padding);
        const { name } = trial.app;
        await prepare?.(trial);

        const seen = new Set();
        let struck;
        interceptors.set(name, (call) => {
          if (seen.add(call.body).size <= index || (struck && !lasts)) return undefined;
          struck = Promise.resolve().then(() => strike(call, trial));
          return struck;
        });
        if (inOwnProcess) {
          const job = { name, contract: contract.name, effect, offsetMs: trial.clock.offsetMs, fails, padding };
          expect((await invoke(job)).error).toMatch(/SIGKILL/);
        } else {
          await trial.send(fails);
        }
        expect(struck).toBeDefined();
        await struck;
        interceptors.delete(name);

        // As a client would: at once, and again when told to wait.
        expect([201, 409]).toContain((await trial.send()).statusCode);
        await trial.retryAfterLease();

        const ledger = await storage.ledger(name);
        expect(ledger).toHaveLength(1);
        const successes = new Set(trial.answers.filter(({ statusCode }) => statusCode === 201).map(({ body }) => body));
        expect([...successes]).toEqual([JSON.stringify({ id: ledger[0].id, padding })]);
      });
    });
  }
}
