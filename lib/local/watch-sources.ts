import { hash } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { watch } from 'chokidar';

const UNWATCHED = /^(\..+|node_modules|cdk\.out|coverage)$/;
const SOURCE_FILE = /\.([cm]?[jt]sx?|json)$/;
// Editors save in several steps.
const SETTLE_MS = 100;

export interface Sources {
  /** Resolves once a source file has changed since the last call. */
  changed(): Promise<void>;
  close(): Promise<void>;
}

export function watchSources(signal: AbortSignal): Sources {
  const touched = new Set<string>();
  const digests = new Map<string, string>();
  const watcher = watch('.', { ignoreInitial: true, ignored: (path) => UNWATCHED.test(basename(path)) });
  const events = new EventTarget();
  watcher.on('error', (error) => console.error(`Changes may go unnoticed: ${error}`));
  watcher.on(
    'all',
    (_, path) => SOURCE_FILE.test(path) && touched.add(path) && events.dispatchEvent(new Event('touch')),
  );

  async function changed(): Promise<void> {
    if (touched.size === 0) await once(events, 'touch', { signal });
    await sleep(SETTLE_MS, undefined, { signal });
    // Contents are compared, since an app that compiles itself rewrites its output on every reload.
    let isChanged = false;
    for (const path of touched) {
      touched.delete(path);
      const digest = hash('sha256', await readFile(path).catch(() => 'deleted'));
      isChanged ||= digest !== digests.get(path);
      digests.set(path, digest);
    }
    return isChanged ? undefined : changed();
  }
  return { changed, close: () => watcher.close() };
}
