import { execFileSync, execSync } from 'node:child_process';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import type { CannedDynamoDb } from '../canned-dynamodb.js';
import { runProbe } from '../measure.js';
import { markdownTable, median, rounded } from '../statistics.js';
import { SHAPES } from './bodies.js';
import { timeLocalStack } from './local-probe.js';

/** Each interface, on small and large inputs, as Markdown. */
export async function wide(directory: string, database: CannedDynamoDb): Promise<string> {
  console.error('Measuring the wrapper');
  const wrapper = await runProbe<(string | number)[][]>(
    ['--import', 'tsx', join(import.meta.dirname, 'wrapper-probe.ts')],
    database,
  );

  console.error('Measuring fingerprints');
  const outfile = join(directory, 'fingerprint-probe.cjs');
  buildSync({
    entryPoints: [join(import.meta.dirname, 'fingerprint-probe.ts')],
    outfile,
    bundle: true,
    platform: 'node',
  });
  const fingerprints = Object.entries(SHAPES).map(([shape, make]) => [
    shape,
    ...[1.5e6, 3e6, 6e6].map((bytes) => {
      const input = make(bytes);
      const runs = Array.from({ length: 5 }, (): { milliseconds: number; megabytes: number } =>
        JSON.parse(execFileSync(process.execPath, [outfile], { input, encoding: 'utf8' })),
      );
      const milliseconds = median(runs.map((run) => run.milliseconds));
      return `${rounded(milliseconds)} ms, ${Math.round(median(runs.map((run) => run.megabytes)))} MB`;
    }),
  ]);

  console.error('Measuring the local stack and the commands');
  execSync('npm run build');
  return [
    markdownTable(['Interface', 'Body', 'Start-up, ms', 'First request, ms', 'Replay, ms'], wrapper),
    markdownTable(['Fingerprint of', '1.5 MB', '3 MB', '6 MB'], fingerprints),
    markdownTable(['Local stack', 'ms'], await timeLocalStack(directory)),
  ].join('\n\n');
}
