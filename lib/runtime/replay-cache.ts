import { LRUCache } from 'lru-cache';
import type { HttpResponse } from './gateway-response.js';
import type { KeyRecord } from './record.js';

const MAX_BYTES = 4 * 1024 * 1024;
const ENTRY_OVERHEAD_BYTES = 1024;

/** All that a repeat needs from a completed record. */
export interface Replayable {
  readonly fingerprint: string;
  readonly expiration: number;
  readonly response: HttpResponse;
}

/** A completed record never changes before it expires, so a warm instance can answer for it. */
export class ReplayCache {
  readonly #entries = new LRUCache<string, Replayable>({ maxSize: MAX_BYTES, sizeCalculation: sizeOf });

  get(recordId: string): Replayable | undefined {
    const entry = this.#entries.get(recordId);
    return entry && entry.expiration * 1000 > Date.now() ? entry : undefined;
  }

  add({ id, fingerprint, expiration }: KeyRecord, response: HttpResponse): Replayable {
    const entry = { fingerprint, expiration, response };
    this.#entries.set(id, entry);
    return entry;
  }
}

function sizeOf({ response: { body, headers, multiValueHeaders } }: Replayable): number {
  return ENTRY_OVERHEAD_BYTES + 2 * (body.length + JSON.stringify([headers, multiValueHeaders]).length);
}
