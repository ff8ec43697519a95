import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** In the project: holds the assemblies being served, and the file by which other commands find the local stack. */
export const WORK_DIRECTORY = '.idemgate';
const FILE = join(WORK_DIRECTORY, 'local.json');

export interface RunningStack {
  readonly databaseEndpoint: string;
  /** Shaped as the file that `cdk deploy --outputs-file` writes. */
  readonly outputs: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

export function announceRunningStack(stack: RunningStack): void {
  writeFileSync(FILE, JSON.stringify(stack, null, 2));
}

export function findRunningStack(): RunningStack | undefined {
  return existsSync(FILE) ? JSON.parse(readFileSync(FILE, 'utf8')) : undefined;
}

export function forgetRunningStack(databaseEndpoint: string): void {
  if (findRunningStack()?.databaseEndpoint === databaseEndpoint) rmSync(FILE);
}
