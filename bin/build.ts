import { execSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';

// Two builds, since Jest and many CDK apps can only `require`.
rmSync('dist', { recursive: true, force: true });
for (const format of ['esm', 'cjs']) execSync(`tsc --project tsconfig.${format}.json`, { stdio: 'inherit' });
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs", "sideEffects": false }\n');
