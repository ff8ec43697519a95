const DAY_MS = 24 * 3_600_000;
const LEASE_MS = 11_000;

/** The two contracts, written from their published rules and not from the presets. */
export const RULES = {
  suby: { keysPerPath: false, compares: true, stores: (status) => status < 500, mismatch: 422 },
  stables: { keysPerPath: true, compares: false, stores: (status) => status < 300 },
};

/** What one contract promises about each key, given the claims and endings that have taken effect. */
export class ContractModel {
  #keys = new Map();
  /** Claims that were ended by a worker that did not own them. */
  usurped = 0;

  constructor(rules, holds) {
    this.rules = rules;
    this.holds = holds;
  }

  slotOf({ account, key, path }) {
    return JSON.stringify([account, key, this.rules.keysPerPath && path]);
  }

  record(worker, status, at) {
    const slot = this.slotOf(worker.request);
    if (status !== 'INPROGRESS' && this.#keys.get(slot).worker !== worker) this.usurped++;
    this.#keys.set(slot, { worker, status, claimedAt: status === 'INPROGRESS' ? at : this.#keys.get(slot).claimedAt });
  }

  /** For a request that meets no fault: 'runs', 'busy', 'mismatch', or the worker whose response it must get. */
  predict(request, now) {
    const { worker, status, claimedAt } = this.#keys.get(this.slotOf(request)) ?? {};
    if (!worker || status === 'RELEASED' || now >= claimedAt + DAY_MS) return 'runs';
    if (this.rules.compares && !isSameRequest(worker.request, request)) return 'mismatch';
    if (status === 'COMPLETED') return worker;
    return status === 'HELD' || this.holds || now < claimedAt + LEASE_MS ? 'busy' : 'runs';
  }

  /** A window opens no earlier than its request, and the next claim is made no later than its handler runs. */
  inSeparateWindows(a, b) {
    return b.ranAt - a.startedAt >= DAY_MS || a.ranAt - b.startedAt >= DAY_MS;
  }
}

export function isSameRequest(a, b) {
  return a.path === b.path && a.body === b.body;
}
