import { randomUUID } from 'node:crypto';

function describeRequest({ method = 'POST', path = '/payments', key, account = 'acme', body = {}, headers, ...rest }) {
  const isBinary = Buffer.isBuffer(body);
  return {
    ...rest,
    method,
    path,
    body: isBinary ? body.toString('base64') : typeof body === 'string' ? body : JSON.stringify(body),
    isBase64Encoded: isBinary,
    headers: Object.entries({
      Host: 'api.example.com',
      'Content-Type': 'application/json',
      ...(account && { 'X-Account': account }),
      ...(key !== undefined && { 'Idempotency-Key': key }),
      ...headers,
    }).map(([name, value]) => [name, [value].flat()]),
  };
}

export function httpEvent(request = {}) {
  const { method, path, query = '', stage = '$default', headers, body, isBase64Encoded } = describeRequest(request);
  const rawPath = stage === '$default' ? path : `/${stage}${path}`;
  return {
    version: '2.0',
    routeKey: 'ANY /{proxy+}',
    rawPath,
    rawQueryString: query,
    pathParameters: { proxy: path.slice(1) },
    headers: Object.fromEntries(headers.map(([name, values]) => [name.toLowerCase(), values.join(',')])),
    requestContext: { http: { method, path: rawPath }, stage, domainName: 'api.example.com', requestId: randomUUID() },
    body,
    isBase64Encoded,
  };
}

export function functionUrlEvent(request = {}) {
  return { ...httpEvent({ ...request, stage: '$default' }), routeKey: '$default', pathParameters: undefined };
}

export function restEvent(request = {}) {
  const { method, path, query = '', stage = 'prod', headers, body, isBase64Encoded } = describeRequest(request);
  const parameters = new URLSearchParams(query);
  const all = Object.fromEntries([...parameters.keys()].map((name) => [name, parameters.getAll(name)]));
  return {
    resource: '/{proxy+}',
    path,
    httpMethod: method,
    headers: Object.fromEntries(headers.map(([name, values]) => [name, values.at(-1)])),
    multiValueHeaders: Object.fromEntries(headers),
    queryStringParameters: query ? Object.fromEntries(parameters) : null,
    multiValueQueryStringParameters: query ? all : null,
    pathParameters: { proxy: path.slice(1) },
    stageVariables: null,
    requestContext: { stage, path: `/${stage}${path}`, domainName: 'api.example.com', requestId: randomUUID() },
    body,
    isBase64Encoded,
  };
}

export const EVENT_KINDS = { 'REST API': restEvent, 'HTTP API': httpEvent, 'function URL': functionUrlEvent };

export function lambdaContext(remainingMs = 10_000) {
  return { awsRequestId: randomUUID(), functionName: 'test', getRemainingTimeInMillis: () => remainingMs };
}

export const accountOf = ({ headers }) => headers['x-account'] ?? headers['X-Account'];

export const isReplay = (response) => response.headers['Idempotent-Replayed'] === 'true';
