import { credentialKey } from './credentials.js';
import { getItem } from './database.js';
import { type ApiName, digest, type Tenant } from './layout.js';

/** Reads the table every time, so that a revoked key stops at once. */
export async function authenticate(api: ApiName, secret: string | undefined): Promise<Tenant | undefined> {
  if (!secret) return undefined;
  return (await getItem<{ tenant: Tenant }>(credentialKey(api, digest(secret))))?.tenant;
}
