import type { Contract } from '../contract/contract.js';
import { checkSettings, identifier, integer, optional, record, settingError, text } from '../contract/settings.js';
import type { OperationDeclaration } from './operation.js';
import { ApiPolicy } from './policy.js';

export const DEFAULT_MAX_BODY_BYTES = 256 * 1024;

export type Operations = Readonly<Record<string, OperationDeclaration>>;

export interface Api<Declared extends Operations = Operations> {
  /** Starts every key prefix, so changing it forgets live keys. */
  readonly name: string;
  readonly contract: Contract;
  readonly operations: Declared;
  /** Larger bodies get a 413. @default 262144 */
  readonly maxBodyBytes?: number;
  /** The header that carries a client's credential, for OpenAPI. `Authorization` means a bearer token. */
  readonly credentialHeader?: string;
}

/**
 * Declares an API's routes and schemas. Keep handler code out of the file, since the CDK app imports it.
 *
 * @example
 * export const api = defineApi({
 *   name: 'shop',
 *   contract: ietf,
 *   operations: { createOrder: { route: 'POST /orders', body: v.object({ sku: v.string() }), status: 201 } },
 * });
 */
export function defineApi<const Declared extends Operations>(api: Api<Declared>): Api<Declared> {
  checkSettings('api', api, {
    name: identifier,
    contract: record,
    operations: record,
    maxBodyBytes: optional(integer(1, 6 * 1024 * 1024)),
    credentialHeader: optional(text),
  });
  if (new ApiPolicy(api).operations.length === 0) {
    throw settingError('api.operations', api.operations, 'Declare at least one');
  }
  return api;
}
