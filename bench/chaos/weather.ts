import { setTimeout as sleep } from 'node:timers/promises';
import type { Call, Fault, Interceptor } from '../../test/support/fault-proxy.js';

// Longer than idemgate waits for one call, so that the request lands after its sender has moved on.
const DELAY_MS = 1700;
const OUTAGE_MS = 400;

/** Random faults on calls to the database, each with its chance per call. `count` hears of every one. */
export function weather(count: () => void): Interceptor {
  const outageEnds = new Map<number, number>();
  const strikes: [chance: number, strike: (call: Call, pid: number) => ReturnType<Interceptor>][] = [
    ...(['requestLost', 'replyLost', 'throttled', 'serverError', 'conflict'] as const).map(
      (fault): [number, () => Fault] => [0.01, () => fault],
    ),
    [0.001, () => sleep(DELAY_MS, undefined)],
    [0.001, (call) => call.land().then(() => sleep(DELAY_MS, undefined))],
    [0.001, (_, pid) => kill(pid)],
    [0.001, (call, pid) => call.land().then(() => kill(pid))],
    [
      0.002,
      (_, pid) => {
        outageEnds.set(pid, Date.now() + OUTAGE_MS);
        return 'replyLost';
      },
    ],
  ];
  return (call) => {
    const pid = Number(call.headers['x-amz-security-token']);
    if (Date.now() < (outageEnds.get(pid) ?? 0)) return 'requestLost';
    let roll = Math.random();
    for (const [chance, strike] of strikes) {
      roll -= chance;
      if (roll >= 0) continue;
      count();
      return strike(call, pid);
    }
    return undefined;
  };
}

function kill(pid: number): Fault {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // Its timeout got there first.
  }
  return 'requestLost';
}
