import { parseArgs } from 'node:util';
import { columns, report } from '../../lib/cli/output.js';
import { type Tally, trial } from './trial.js';

await report({}, async () => {
  const { values } = parseArgs({ options: { payments: { type: 'string', default: '10000' } } });
  const payments = Number(values.payments);
  if (!Number.isInteger(payments) || payments < 1) throw new Error(`--payments is "${values.payments}". Use a count.`);
  const run = (name: string): Promise<Tally> =>
    trial(name, payments, (done) => {
      if (done % Math.ceil(payments / 20) === 0) console.error(`${name}: ${done} of ${payments} payments`);
    });
  const results = { idemgate: await run('idemgate'), 'stock Powertools': await run('stock') };
  const rows = Object.entries(results).map(([name, tally]) => [name, payments, ...Object.values(tally)].map(String));
  return {
    ok: results.idemgate.duplicated + results.idemgate.lost === 0,
    data: results,
    lines: columns([['', 'payments', 'faults', 'sends', 'duplicated', 'lost'], ...rows]),
  };
});
