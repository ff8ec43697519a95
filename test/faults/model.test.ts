import assert from 'node:assert/strict';
import fc from 'fast-check';
import { isReplay } from '../support/events.js';
import { useStorage } from '../support/storage.js';
import { isSameRequest } from './contract-model.js';
import { Simulation } from './simulation.js';

const RUNS = Number(process.env.MODEL_RUNS ?? 150);
const SEED = Number(process.env.MODEL_SEED ?? 1);
const TIMEOUT_MS = 120_000 + RUNS * 2000;

const storage = useStorage();
let simulation;

// Time belongs to the test: the clock moves only by jumps, backoff is instant, and no call times out by itself.
beforeAll(() => {
  const realSetTimeout = setTimeout;
  jest.spyOn(Date, 'now').mockImplementation(() => simulation?.now ?? 0);
  jest.spyOn(globalThis, 'setTimeout').mockImplementation((run, ms) => realSetTimeout(ms < 400 ? run : () => {}, 0));
});
afterAll(() => jest.restoreAllMocks());

const mostly = (usual, ...others) => fc.oneof({ weight: 4, arbitrary: fc.constant(usual) }, fc.constantFrom(...others));
const request = fc.record({
  account: mostly('acme', 'globex'),
  key: mostly('k1', 'k2'),
  path: mostly('/a', '/b'),
  body: mostly('{"amount":1}', '{"amount":2}'),
  outcome: fc.constantFrom(201, 201, 201, 201, 400, 500, 503, 'throw'),
});
const fault = fc.constantFrom('none', 'requestLost', 'replyLost', 'delayed', 'outage', 'killed', 'killedMidCall');
const action = fc.oneof(
  { weight: 3, arbitrary: fc.record({ start: request }) },
  { weight: 5, arbitrary: fc.record({ step: fc.nat(3), fault: fc.constant('none') }) },
  { weight: 3, arbitrary: fc.record({ step: fc.nat(3), fault }) },
  // Pure chance seldom brings a retry to the handler while its predecessor is still alive.
  { weight: 2, arbitrary: fc.record({ overtake: fc.nat(3), calls: fc.nat(3) }) },
  { weight: 1, arbitrary: fc.record({ probe: request }) },
  { weight: 1, arbitrary: fc.record({ landStray: fc.nat(3) }) },
  { weight: 3, arbitrary: fc.record({ jumpMs: fc.constantFrom(4000, 12_000, 12_000, 12_000, 13 * 3_600_000) }) },
);
const actions = fc.array(action, { minLength: 5, maxLength: 40, size: 'max' });

const pick = (list, index) => list[index % list.length];

/** A request that meets no fault must get exactly what the model says. This also shows that no key is stuck. */
async function probe(sent) {
  const { model, now } = simulation;
  const expected = model.predict(sent, now);
  const worker = await simulation.start(sent);
  const response = await simulation.finish(worker);
  assert.equal(worker.ranAt !== undefined, expected === 'runs', 'the handler runs only when the key is free');
  const status = { runs: worker.produced?.statusCode ?? 500, busy: 409, mismatch: model.rules.mismatch };
  assert.equal(response.statusCode, expected.produced?.statusCode ?? status[expected]);
  if (expected.produced) assert.equal(response.body, expected.produced.body, 'a replay is the stored response');
}

async function overtake(slow, calls) {
  if (!slow) return;
  simulation.now += 12_000;
  const retry = await simulation.start(slow.request);
  for (let call = 0; call < calls && retry.call; call++) await simulation.step(retry, 'none');
}

async function checkInvariants() {
  const { model, workers } = simulation;
  const committed = new Set((await storage.ledger(simulation.name)).map(({ id }) => id));
  const payers = workers.filter(({ id }) => committed.has(id));
  for (const [index, a] of payers.entries()) {
    assert.equal(a.produced.statusCode, 201, 'only a success commits');
    for (const b of payers.slice(index + 1)) {
      const isSameKey = model.slotOf(a.request) === model.slotOf(b.request);
      assert.ok(!isSameKey || model.inSeparateWindows(a, b), 'at most one effect for a key and window');
    }
  }
  assert.equal(model.usurped, 0, 'only its owner ends a claim');
  for (const worker of workers) {
    const { response, request: sent } = worker;
    const source = workers.find(({ produced }) => produced && produced.body === response?.body);
    if (response?.statusCode === 201) assert.ok(committed.has(source.id), 'a success answered is a success committed');
    if (!response || !isReplay(response)) {
      assert.ok(!source || source === worker, "another request's response is marked as a replay");
      continue;
    }
    assert.equal(model.slotOf(source.request), model.slotOf(sent), 'nothing crosses a scope');
    assert.ok(model.rules.stores(response.statusCode), 'only what the contract stores is replayed');
    assert.ok(!model.rules.compares || isSameRequest(source.request, sent), 'a different request is not replayed');
  }
}

function property(contract, sabotage) {
  return fc.asyncProperty(mostly(false, true), actions, async (holds, script) => {
    simulation = new Simulation(storage, { contract, holds }, sabotage);
    for (const next of script) {
      if (next.start) await simulation.start(next.start);
      if (next.probe) await probe(next.probe);
      if ('overtake' in next) await overtake(pick(simulation.waiting, next.overtake), next.calls);
      if (next.jumpMs) simulation.now += next.jumpMs;
      if ('landStray' in next) await pick(simulation.strays, next.landStray)?.().catch(() => undefined);
      const worker = 'step' in next && pick(simulation.waiting, next.step);
      if (worker) await simulation.step(worker, next.fault);
    }
    for (const worker of simulation.waiting) await simulation.finish(worker);
    simulation.now += 12_000;
    const lastOfEachKey = new Map(
      simulation.workers.map((each) => [simulation.model.slotOf(each.request), each.request]),
    );
    for (const sent of lastOfEachKey.values()) await probe({ ...sent, outcome: 201 });
    await checkInvariants();
  });
}

describe.each(['suby', 'stables'])('%s', (contract) => {
  test(
    'keeps to its model under random interleavings, faults and clock jumps',
    async () => {
      const details = await fc.check(property(contract), { seed: SEED, numRuns: RUNS });
      if (details.failed) throw new Error(fc.defaultReportMessage(details), { cause: details.errorInstance });
      expect(details.numRuns).toBe(RUNS);
    },
    TIMEOUT_MS,
  );

  test.each([
    ['no owner check', 'only its owner ends a claim'],
    ['split transaction', 'at most one effect for a key and window'],
  ])(
    'the same runs find the bug when the engine is sabotaged: %s',
    async (sabotage, invariant) => {
      const details = await fc.check(property(contract, sabotage), { seed: SEED, numRuns: RUNS, endOnFailure: true });
      expect(details.errorInstance?.message).toContain(invariant);
    },
    TIMEOUT_MS,
  );
});
