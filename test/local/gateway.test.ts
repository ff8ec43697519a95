import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Duration, Stack } from 'aws-cdk-lib';
import { HttpApi, HttpMethod, PayloadFormatVersion } from 'aws-cdk-lib/aws-apigatewayv2';
import {
  HttpIamAuthorizer,
  HttpJwtAuthorizer,
  HttpLambdaAuthorizer,
  HttpLambdaResponseType,
} from 'aws-cdk-lib/aws-apigatewayv2-authorizers';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { AttributeType, TableV2 } from 'aws-cdk-lib/aws-dynamodb';
import { Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { LocalStack } from '../../lib/local/local-stack.js';
import { useDirectory } from '../support/processes.js';

const HANDLERS = `
exports.echo = async (event) => {
  const { hang, fail, bytes } = event.queryStringParameters ?? {};
  if (hang) await new Promise(() => {});
  if (fail) throw new Error('Thrown on request');
  if (bytes) return { statusCode: 200, body: bytes, isBase64Encoded: true, cookies: ['a=1', 'b=2'] };
  return { statusCode: 200, body: JSON.stringify({ event, env: process.env, pid: process.pid }) };
};
exports.authorize = async ({ identitySource: [token] }) => ({ isAuthorized: token === 'good', context: { account: 'acme' } });`;

const [code, outdir] = [useDirectory(), useDirectory()];
const served = [];
let local;
let deployment;
const send = (path, options) => fetch(local.url + path, options);
const echo = async (path, options) => (await send(path, options)).json();

beforeAll(async () => {
  writeFileSync(join(code, 'index.js'), HANDLERS);
  const app = new App({ outdir });
  const table = new TableV2(new Stack(app, 'Data'), 'Table', {
    partitionKey: { name: 'id', type: AttributeType.STRING },
  });
  const stack = new Stack(app, 'Api');
  const newFunction = (name, props) =>
    new LambdaFunction(stack, name, {
      runtime: Runtime.NODEJS_24_X,
      handler: `index.${name}`,
      code: Code.fromAsset(code),
      ...props,
    });
  const environment = { TABLE: table.tableName, QUEUE: new Queue(stack, 'Queue').queueUrl };
  const fn = newFunction('echo', { environment, timeout: Duration.seconds(2) });
  const api = new HttpApi(stack, 'Http');
  api.addStage('Prod', { stageName: 'prod' });
  const add = (path, { integration, ...options } = {}) =>
    api.addRoutes({ path, integration: new HttpLambdaIntegration('Fn', fn, integration), ...options });
  add('/{proxy+}');
  add('/items/{id}', { methods: [HttpMethod.GET] });
  add('/items/new');
  add('/old', { integration: { payloadFormatVersion: PayloadFormatVersion.VERSION_1_0 } });
  add('/impatient', { integration: { timeout: Duration.seconds(1) } });
  add('/jwt', { authorizer: new HttpJwtAuthorizer('Jwt', 'https://issuer.example', { jwtAudience: ['shop'] }) });
  add('/lambda', {
    authorizer: new HttpLambdaAuthorizer('Own', newFunction('authorize'), {
      responseTypes: [HttpLambdaResponseType.SIMPLE],
    }),
  });
  add('/iam', { authorizer: new HttpIamAuthorizer() });

  process.env.A_SECRET_OF_THE_USER = 'secret';
  local = await LocalStack.start({ onServed: (each) => served.push(each) });
  deployment = await local.load(app.synth().directory);
});
afterAll(() => local.close());

test.each([
  ['GET', '/items/a%20b', 'GET /items/{id}', { id: 'a b' }],
  ['GET', '/items/new', 'ANY /items/new', undefined],
  ['POST', '/items/7', 'ANY /{proxy+}', { proxy: 'items/7' }],
  ['GET', '/prod/items/7', 'GET /items/{id}', { id: '7' }],
])('%s %s takes the route %s', async (method, path, routeKey, pathParameters) => {
  const { event } = await echo(path, { method });
  expect([event.routeKey, event.pathParameters, event.rawPath]).toEqual([routeKey, pathParameters, path]);
});

test('bodies, cookies and queries are shaped as an HTTP API shapes them', async () => {
  const { event } = await echo('/x?a=1&a=2', {
    method: 'POST',
    headers: { cookie: 'a=1; b=2' },
    body: new URLSearchParams('n=1'),
  });
  expect(event).toMatchObject({
    cookies: ['a=1', 'b=2'],
    queryStringParameters: { a: '1,2' },
    body: btoa('n=1'),
    isBase64Encoded: true,
  });
  const response = await send('/x?bytes=AP8%3D');
  expect([[...Buffer.from(await response.arrayBuffer())], response.headers.getSetCookie()]).toEqual([
    [0, 255],
    ['a=1', 'b=2'],
  ]);
  expect((await echo('/old?a=1&a=2')).event).toMatchObject({
    httpMethod: 'GET',
    path: '/old',
    multiValueQueryStringParameters: { a: ['1', '2'] },
  });
  expect((await send('/x', { method: 'POST', body: Buffer.alloc(7e6) })).status).toBe(413);
});

test("a function gets the template's variables and dummy credentials, and nothing of the user's", async () => {
  const { env } = await echo('/x');
  expect(env).toMatchObject({
    TABLE: expect.stringMatching(/^Data-Table/),
    AWS_ACCESS_KEY_ID: 'local',
    AWS_ENDPOINT_URL: local.databaseEndpoint,
  });
  expect(env).not.toHaveProperty('A_SECRET_OF_THE_USER');
});

test('what cannot run locally is named', () => {
  expect([...deployment.notices].join('\n')).toMatch(/QUEUE is not set.*Queue.*ANY \/iam is not served: AWS_IAM/s);
});

test('authorizers fill in the request context, or refuse', async () => {
  const as = (authorization) => ({ headers: { authorization } });
  const token = `Bearer e30.${Buffer.from('{"sub":"acme"}').toString('base64url')}.`;
  expect((await echo('/jwt', as(token))).event.requestContext.authorizer.jwt.claims).toEqual({ sub: 'acme' });
  expect((await echo('/lambda', as('good'))).event.requestContext.authorizer).toEqual({ lambda: { account: 'acme' } });
  const refused = await Promise.all([send('/jwt'), send('/jwt', as('junk')), send('/lambda', as('bad'))]);
  expect(refused.map(({ status }) => status)).toEqual([401, 401, 403]);
});

test('a function that throws or outlives its timeout is a 500, and the gateway may give up first', async () => {
  const responses = await Promise.all(['/x?fail=1', '/x?hang=1', '/impatient?hang=1'].map((path) => send(path)));
  expect(responses.map(({ status }) => status)).toEqual([500, 500, 503]);
  expect(served.flatMap(({ logs }) => logs).join()).toMatch(/Thrown on request.*timed out after 2 s/s);
});

test('a burst is served by at most eight processes', async () => {
  const replies = await Promise.all(Array.from({ length: 60 }, () => echo('/x')));
  expect(new Set(replies.map(({ pid }) => pid ?? Math.random())).size).toBeLessThanOrEqual(8);
});
