import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { AssetHashType, DockerImage } from 'aws-cdk-lib';
import { Code } from 'aws-cdk-lib/aws-lambda';
import { type BuildOptions, buildSync } from 'esbuild';

/** The esbuild settings that a handler may need to change. */
export type BundlingOptions = Pick<
  BuildOptions,
  'alias' | 'define' | 'external' | 'format' | 'keepNames' | 'loader' | 'minify' | 'sourcemap' | 'tsconfig'
>;

// Lets the CommonJS packages inside an ES module bundle reach Node's own modules.
const REQUIRE_SHIM = "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);";

// The SDK loads these only when the environment holds no credentials, as under SnapStart.
const CREDENTIAL_PROVIDERS = [
  ...['http', 'ini', 'process', 'sso', 'web-identity'].map((source) => `@aws-sdk/credential-provider-${source}`),
  '@smithy/credential-provider-imds',
];

const SHARED = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  // The SDK's ES modules can be shaken down to the commands in use. Its CommonJS build cannot.
  mainFields: ['module', 'main'],
  minify: true,
  legalComments: 'none',
  logLevel: 'error',
} satisfies BuildOptions;

/** Bundles a handler with the SDK inside, so that what is tested locally is what runs. */
export function bundle(entry: string, directory: string, options: BundlingOptions = {}): void {
  const isModule = options.format === 'esm';
  const { metafile } = buildSync({
    ...SHARED,
    ...options,
    entryPoints: [entry],
    outfile: join(directory, isModule ? 'index.mjs' : 'index.js'),
    banner: { js: isModule ? REQUIRE_SHIM : '' },
    external: [...CREDENTIAL_PROVIDERS, ...(options.external ?? [])],
    metafile: true,
    absWorkingDir: process.cwd(),
  });
  // The providers go beside the handler, where a cold start need not parse them and the SDK still finds them.
  const chain = Object.keys(metafile.inputs).find((path) => path.includes('@aws-sdk/credential-provider-node/'));
  if (!chain) return;
  buildSync({
    ...SHARED,
    absWorkingDir: dirname(resolve(chain)),
    entryPoints: CREDENTIAL_PROVIDERS.map((name) => ({ in: name, out: `${name}/index` })),
    outdir: resolve(directory, 'node_modules'),
  });
}

export function bundledCode(entry: string, options?: BundlingOptions): Code {
  const file = resolve(entry);
  if (!existsSync(file))
    throw new Error(`idemgate: entry is "${entry}", and ${file} does not exist. Use the handler's path.`);
  return Code.fromAsset(dirname(file), {
    assetHashType: AssetHashType.OUTPUT,
    bundling: {
      // Docker never runs. The CDK requires an image, and tells two bundles apart by their command.
      image: DockerImage.fromRegistry('unused'),
      command: [file, JSON.stringify(options ?? {})],
      local: {
        tryBundle(directory) {
          bundle(file, directory, options);
          return true;
        },
      },
    },
  });
}
