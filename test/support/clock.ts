import { AsyncLocalStorage } from 'node:async_hooks';

export const HOUR_MS = 3_600_000;
/** Longer than the lease of `lambdaContext()`. */
export const PAST_LEASE_MS = 12_000;

const realNow = Date.now;
const shared = { offsetMs: 0 };
const own = new AsyncLocalStorage();
Date.now = () => realNow() + (own.getStore() ?? shared).offsetMs;

export function advanceClock(milliseconds) {
  shared.offsetMs += milliseconds;
}

/** For tests that run side by side: `run` sees the time of this clock only. */
export function privateClock() {
  const clock = { offsetMs: 0, run: (work) => own.run(clock, work) };
  return clock;
}
