import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Api } from '../api/define-api.js';

/** The declaration that a TypeScript or JavaScript file exports. */
export async function loadApi(file: string, exportName: string | undefined): Promise<Api> {
  const exported = Object.entries(await evaluate(file)).filter((entry): entry is [string, Api] => isApi(entry[1]));
  const chosen = exported.filter(([name]) => !exportName || name === exportName);
  if (chosen[0] && new Set(chosen.map(([, api]) => api)).size === 1) return chosen[0][1];
  if (exported.length === 0) throw new Error(`${file} exports no result of defineApi.`);
  throw new Error(`Choose a declaration of ${file} with --export: ${exported.map(([name]) => name).join(', ')}.`);
}

async function evaluate(file: string): Promise<object> {
  const { build } = await import('esbuild');
  const directory = mkdtempSync(join(tmpdir(), 'idemgate-'));
  const outfile = join(directory, 'api.cjs');
  try {
    await build({ entryPoints: [resolve(file)], outfile, bundle: true, platform: 'node', logLevel: 'silent' });
    return createRequire(outfile)(outfile);
  } finally {
    rmSync(directory, { recursive: true });
  }
}

function isApi(value: unknown): value is Api {
  return ['name', 'contract', 'operations'].every((field) => field in Object(value));
}
