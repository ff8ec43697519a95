import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import { API_NAMES } from '../../lambdas/shared/layout.js';
import { stablesApi } from '../../lambdas/stables/api.js';
import { subyApi } from '../../lambdas/suby/api.js';
import type { Api } from '../api/define-api.js';
import { openApiDocument } from '../openapi/document.js';
import { demoSecret } from './demo.js';

// The browser enforces what the viewer's settings ask for: nothing from another address.
const CONTENT_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'";

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>idemgate reference APIs</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/docs/viewer.css">
<header style="font-family: sans-serif; max-width: 1420px; margin: 20px auto 0; padding: 0 20px">
  ${API_NAMES.map((name) => `<a href="/docs?api=${name}">${name}</a>`).join(' · ')}
  <p>Open a POST and press Execute twice. The second response has the same body, and the header
  <code>idempotent-replayed</code>. A sandbox credential and a key are filled in.</p>
</header>
<main id="viewer"></main>
<script src="/docs/viewer.js"></script>
<script src="/docs/start.js"></script>
</html>`;

const START = `const secrets = ${JSON.stringify(Object.fromEntries(API_NAMES.map((name) => [name, demoSecret(name)])))};
const api = Object.keys(secrets).find((name) => name === new URLSearchParams(location.search).get('api')) ?? 'suby';
const viewer = SwaggerUIBundle({
  dom_id: '#viewer',
  url: '/docs/' + api + '.json',
  validatorUrl: null,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: -1,
  onComplete: () => viewer.preauthorizeApiKey('credential', secrets[api]),
});`;

const PAGES = new Map<string, readonly [contentType: string, content: () => string | Promise<string | Buffer>]>([
  ['/docs', ['text/html', () => PAGE]],
  ['/docs/', ['text/html', () => PAGE]],
  ['/docs/start.js', ['text/javascript', () => START]],
  ['/docs/viewer.js', ['text/javascript', () => viewerFile('swagger-ui-bundle.js')]],
  ['/docs/viewer.css', ['text/css', () => viewerFile('swagger-ui.css')]],
  ['/docs/suby.json', ['application/json', () => documentWithKeys(subyApi)]],
  ['/docs/stables.json', ['application/json', () => documentWithKeys(stablesApi)]],
]);

/** Swagger UI over both reference APIs. */
export function serveDocs(request: IncomingMessage, response: ServerResponse): boolean {
  const [contentType, content] = PAGES.get(request.url?.replace(/\?.*/s, '') ?? '') ?? [];
  if (!content) return false;
  const headers = { 'content-type': `${contentType}; charset=utf-8`, 'content-security-policy': CONTENT_POLICY };
  Promise.resolve(content()).then(
    (body) => response.writeHead(200, headers).end(body),
    (error: Error) => response.writeHead(500, { 'content-type': 'text/plain' }).end(error.message),
  );
  return true;
}

function viewerFile(name: string): Promise<Buffer> {
  return readFile(createRequire(import.meta.url).resolve(`swagger-ui-dist/${name}`));
}

/** Each page load gets fresh keys. A published document has none, since readers would copy it. */
async function documentWithKeys(api: Api): Promise<string> {
  return JSON.stringify(await openApiDocument(api, { version: 'local' }), (_, value) =>
    value?.name === 'Idempotency-Key' ? { ...value, example: randomUUID() } : value,
  );
}
