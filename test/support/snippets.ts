import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from './processes.js';

/** Writes a page's TypeScript blocks as files. A block that starts with a path in a comment goes to that path. */
export function writeSnippets(page, directory) {
  const blocks = [...readFileSync(join(ROOT, page), 'utf8').matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code);
  for (const [index, code] of blocks.entries()) {
    const file = join(directory, /^\/\/ (\S+\.ts)\n/.exec(code)?.[1] ?? `snippet-${index}.ts`);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, code);
  }
  return blocks;
}
