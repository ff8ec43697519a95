import { randomBytes } from 'node:crypto';
import type { Write } from 'idemgate';
import { type ApiName, digest, type ItemKey, itemKey, newId, resourceKey, type Tenant } from './layout.js';

export const API_KEY_KIND = 'apiKey';
const SECRET_PREFIXES: Record<ApiName, string> = { suby: 'sk', stables: 'st' };

export interface ApiKey {
  readonly id: string;
  readonly name: string;
  readonly createdAt: string;
}

/** An API key among its tenant's resources. Only `resource` is ever shown. */
export interface ApiKeyItem {
  readonly resource: ApiKey;
  readonly secretHash: string;
}

interface Owner {
  readonly TableName: string | undefined;
  readonly api: ApiName;
  readonly tenant: Tenant;
}

export function credentialKey(api: ApiName, secretHash: string): ItemKey {
  return itemKey(api, ['credential', secretHash]);
}

/** A new API key, and the writes that make it work. A secret has 192 random bits, so a fast hash protects it. */
export function issueApiKey(
  { TableName, api, tenant }: Owner,
  name: string,
  secret = `${SECRET_PREFIXES[api]}_${tenant[1]}_${randomBytes(24).toString('hex')}`,
): { apiKey: ApiKey; secret: string; writes: Write[] } {
  const apiKey = { id: newId('key'), name, createdAt: new Date().toISOString() };
  const secretHash = digest(secret);
  const writes = [
    {
      Put: { TableName, Item: { ...resourceKey(api, tenant, API_KEY_KIND, apiKey.id), resource: apiKey, secretHash } },
    },
    { Put: { TableName, Item: { ...credentialKey(api, secretHash), tenant } } },
  ];
  return { apiKey, secret, writes };
}

export function revokeApiKey({ TableName, api, tenant }: Owner, { resource, secretHash }: ApiKeyItem): Write[] {
  const keys = [resourceKey(api, tenant, API_KEY_KIND, resource.id), credentialKey(api, secretHash)];
  return keys.map((Key) => ({ Delete: { TableName, Key, ConditionExpression: 'attribute_exists(pk)' } }));
}
