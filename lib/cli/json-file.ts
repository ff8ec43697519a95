import { readFileSync } from 'node:fs';

export function readJsonFile<T>(path: string, what: string): T {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    throw new Error(`Could not read ${what} from ${path}: ${(error as Error).message}`);
  }
}
