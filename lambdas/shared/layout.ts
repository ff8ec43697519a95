import { createHash, randomBytes } from 'node:crypto';

export const API_NAMES = ['suby', 'stables'] as const;
export const ENVIRONMENTS = ['sandbox', 'live'] as const;

export type ApiName = (typeof API_NAMES)[number];
/** Also the scope of idempotency keys, so they survive a change of credential. */
export type Tenant = readonly [account: string, environment: (typeof ENVIRONMENTS)[number]];

export interface ItemKey {
  readonly pk: string;
  readonly sk: string;
}

/** Every partition starts with its API's name, which is all that each function's policy lets it touch. */
export function itemKey(api: ApiName, partition: readonly string[], sk = 'item'): ItemKey {
  return { pk: [api, ...partition].join('#'), sk };
}

export function resourceKey(api: ApiName, tenant: Tenant, kind: string, id: string): ItemKey {
  return itemKey(api, ['tenant', ...tenant, kind], id);
}

/** Starts with the time, so that a partition lists in order of creation. */
export function newId(prefix: string): string {
  return `${prefix}_${Date.now().toString(16).padStart(12, '0')}${randomBytes(10).toString('hex')}`;
}

export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}
