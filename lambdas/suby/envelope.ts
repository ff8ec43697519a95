import { type Handlers, json } from 'idemgate';
import type { Tenant } from '../shared/layout.js';
import type { Envelope } from '../shared/read-handlers.js';
import type { subyApi } from './api.js';

export type SubyHandlers = Partial<Handlers<typeof subyApi.operations, Tenant>>;

export const reply: Envelope = {
  one: (status, data) => json(status, { success: true, data }),
  page: (page) => json(200, { success: true, ...page }),
};
