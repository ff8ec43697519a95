import { type Handlers, json } from 'idemgate';
import type { Tenant } from '../shared/layout.js';
import type { Envelope } from '../shared/read-handlers.js';
import type { stablesApi } from './api.js';

export type StablesHandlers = Partial<Handlers<typeof stablesApi.operations, Tenant>>;

export const reply: Envelope = { one: json, page: (page) => json(200, page) };
