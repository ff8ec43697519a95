import type { Contract, Problem } from './contract.js';

/** The JSON text that a contract sends for a problem. */
export function errorBody(contract: Contract, { status, code, message }: Problem): string {
  // One pass over the template, so a message that reads "$code" stays as it is.
  const fields: Record<string, string | number> = { status, code, message };
  return JSON.stringify(contract.errorBody).replace(/"\$(status|code|message)"/g, (_, name: string) =>
    JSON.stringify(fields[name]),
  );
}
