import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { IdempotentApi } from 'idemgate/cdk';
import { ordersApi } from './orders-function.js';
import { useDirectory } from './processes.js';
import { useStack } from './stack.js';

/** A user's API, made with the construct and served locally. It has what the reference APIs lack, such as `hold`. */
export function useOrdersStack() {
  const app = new App({ outdir: useDirectory() });
  const entry = join(import.meta.dirname, 'orders-function.ts');
  new IdempotentApi(new Stack(app, 'Orders'), 'Api', { api: ordersApi, entry });
  const assembly = app.synth();
  const stack = useStack(assembly.directory);
  return Object.assign(stack, {
    template: assembly.getStackByName('Orders').template,
    async post(path, key, { body = '{}', ...headers } = {}) {
      const response = await fetch(stack.url + path, {
        method: 'POST',
        headers: { 'x-account': 'acme', ...(key && { 'idempotency-key': key }), ...headers },
        body,
      });
      return { status: response.status, text: await response.text() };
    },
  });
}
