import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type BuildOptions, buildSync } from 'esbuild';
import { bundle } from '../lib/cdk/bundle.js';

export interface Peer {
  readonly bundle: string;
  readonly environment?: Readonly<Record<string, string>>;
}

export type PeerName = 'default' | 'tuned' | 'idemgate' | 'plain' | 'modules' | 'floor';

/** `directory` must be inside the project, where the default peer finds the SDK that it leaves out. */
export function buildPeers(directory: string): Record<PeerName, Peer> {
  const source = (name: string): string => join(import.meta.dirname, 'peers', `${name}.ts`);
  const build = (name: PeerName, entry: string, options: BuildOptions): string => {
    const outfile = join(directory, `${name}.js`);
    buildSync({ entryPoints: [source(entry)], outfile, bundle: true, platform: 'node', target: 'node24', ...options });
    return outfile;
  };
  writeFileSync(join(directory, 'package.json'), '{}');
  bundle(source('idemgate'), join(directory, 'idemgate'));
  return {
    default: { bundle: build('default', 'stock', { external: ['@aws-sdk/*', '@smithy/*'] }) },
    tuned: { bundle: build('tuned', 'stock', { minify: true }), environment: { LOCAL_CACHE: 'true' } },
    idemgate: { bundle: join(directory, 'idemgate', 'index.js') },
    plain: { bundle: build('plain', 'idemgate', { minify: true }) },
    modules: { bundle: build('modules', 'idemgate', { minify: true, mainFields: ['module', 'main'] }) },
    floor: { bundle: build('floor', 'floor', { minify: true }) },
  };
}
