import { randomUUID } from 'node:crypto';
import type { CannedDynamoDb } from './canned-dynamodb.js';
import { chart } from './chart.js';
import { type Measurement, measure, type Workload } from './measure.js';
import type { Peer, PeerName } from './peers.js';
import { markdownTable, median, quantile, rounded } from './statistics.js';

const COLD_ROUNDS = 41;
const WARM_ROUNDS = 9;
const WARM: Workload = { warmUp: 500, firsts: 2000, replays: 2000 };
const LINES_IN_100_KB = 1000;

type Samples = Partial<Record<PeerName, Measurement[]>>;
type Figure = 'coldMs' | 'firstCpuMs' | 'replayCpuMs' | 'peakMb' | 'calls' | 'writeUnits';

/** idemgate against stock Powertools, as Markdown and as a chart. */
export async function compare(
  peers: Record<PeerName, Peer>,
  database: CannedDynamoDb,
): Promise<{ tables: string; svg: string }> {
  const everyone = Object.keys(peers) as PeerName[];
  const rivals: PeerName[] = ['default', 'tuned', 'idemgate'];

  /** The peers take turns within each round, so that a slow moment of the machine falls on a pair, not on one peer. */
  async function sample(
    label: string,
    rounds: number,
    names: PeerName[],
    run: (peer: Peer) => Promise<Measurement>,
  ): Promise<Samples> {
    console.error(`Measuring ${label}`);
    const samples: Samples = {};
    for (let round = 0; round < rounds; round++) {
      for (const name of round % 2 ? names.toReversed() : names)
        samples[name] = [...(samples[name] ?? []), await run(peers[name])];
    }
    return samples;
  }
  const doing = (workload: Workload) => (peer: Peer) => measure(peer, database, workload);
  const afterAnotherInstance = (workload: Workload) => async (peer: Peer) => {
    const shared = doing({ ...workload, keys: randomUUID() });
    await shared(peer);
    return shared(peer);
  };
  const replayedElsewhere = (times: number) => async (peer: Peer) => {
    const send = doing({ keys: randomUUID(), lines: LINES_IN_100_KB, businessWrite: true });
    const first = await send(peer);
    let { writeUnits } = first;
    for (let replay = 0; replay < times; replay++) writeUnits += (await send(peer)).writeUnits;
    return { ...first, writeUnits };
  };

  const cold = await sample('cold starts', COLD_ROUNDS, everyone, doing({}));
  const warm = await sample('warm requests', WARM_ROUNDS, everyone, doing(WARM));
  const writing = await sample(
    'business writes',
    WARM_ROUNDS,
    rivals,
    doing({ ...WARM, replays: 0, businessWrite: true }),
  );
  const unseen = await sample(
    'replays on another instance',
    WARM_ROUNDS,
    rivals,
    afterAnotherInstance({ ...WARM, replays: 0 }),
  );
  const trips = await sample('round trips', 1, rivals, doing({ businessWrite: true }));
  const seen = await sample('cached replays', 1, rivals, doing({ replays: 10 }));
  const units = await sample('write units', 1, rivals, replayedElsewhere(0));
  const replayUnits = await sample('write units of replays', 1, rivals, replayedElsewhere(3));
  const long = await sample('100,000 requests', 1, ['idemgate'], doing({ firsts: 100_000, watchHeap: true }));

  const values = (samples: Samples, name: PeerName, figure: Figure): number[] =>
    samples[name]?.map((each) => each[figure]) ?? [];
  function row(
    label: string,
    samples: Samples,
    figure: Figure,
    rival: PeerName,
    target?: number,
    ours: PeerName = 'idemgate',
  ): (string | number)[] {
    const [mine, theirs] = [values(samples, ours, figure), values(samples, rival, figure)];
    const ratios = mine.map((value, round) => value / (theirs[round] ?? Number.NaN));
    const [low, middle, high] = [0.1, 0.5, 0.9].map((fraction) => quantile(ratios, fraction).toFixed(2));
    const verdict = target === undefined ? '' : `${target}, ${Number(middle) <= target ? 'met' : '**missed**'}`;
    return [
      label,
      median(mine),
      `${rounded(median(theirs))} ${rival}`,
      ratios.length > 1 ? `${middle} (${low} to ${high})` : `${middle}`,
      verdict,
    ];
  }
  const table = markdownTable(
    ['Figure', 'idemgate', 'Stock', 'Ratio', 'Target'],
    [
      row('Cold start, ms', cold, 'coldMs', 'default', 0.5),
      row('Cold start, ms', cold, 'coldMs', 'tuned', 0.7),
      row('Cold start with plain esbuild settings, ms', cold, 'coldMs', 'tuned', 0.9, 'plain'),
      row('The same with `mainFields` set, ms', cold, 'coldMs', 'tuned', undefined, 'modules'),
      row('CPU per first request, ms', warm, 'firstCpuMs', 'tuned', 0.5),
      row('The same with a business write, ms', writing, 'firstCpuMs', 'tuned'),
      row('CPU per replay, ms', warm, 'replayCpuMs', 'default', 0.5),
      row('CPU per replay, ms', warm, 'replayCpuMs', 'tuned', 1),
      row('The same on an instance that has not seen it, ms', unseen, 'firstCpuMs', 'tuned'),
      row('Round trips, first request with a business write', trips, 'calls', 'tuned', 0.67),
      row('Round trips, a request and 10 replays on one instance', seen, 'calls', 'tuned', 1),
      row('Write units, 100 KB response', units, 'writeUnits', 'tuned'),
      row('Write units, 100 KB response and 3 replays', replayUnits, 'writeUnits', 'tuned', 0.25),
      row('Write units, small response', trips, 'writeUnits', 'tuned'),
      row('Peak memory, MB', warm, 'peakMb', 'tuned', 0.75),
    ],
  );
  const heap = long.idemgate?.[0]?.heapMb.map((megabytes) => megabytes.toFixed(1)).join(', ');
  return {
    tables: `${table}\n\nLive heap after each 10,000 of 100,000 requests, MB: ${heap}`,
    svg: chart({
      'Cold start, ms': (name) => median(values(cold, name, 'coldMs')),
      'CPU per first request, ms': (name) => median(values(warm, name, 'firstCpuMs')),
      'Peak memory, MB': (name) => median(values(warm, name, 'peakMb')),
    }),
  };
}
