import { Stack } from 'aws-cdk-lib';
import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import { HttpApi, LogGroupLogDestination, type ThrottleSettings } from 'aws-cdk-lib/aws-apigatewayv2';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';

const DEFAULT_THROTTLE: ThrottleSettings = { rateLimit: 1000, burstLimit: 2000 };

// The route, not the path or a header: nothing that a client wrote reaches the access log.
const ACCESS_LOG_FIELDS = {
  gatewayRequestId: '$context.requestId',
  time: '$context.requestTimeEpoch',
  sourceIp: '$context.identity.sourceIp',
  route: '$context.routeKey',
  status: '$context.status',
  latencyMs: '$context.responseLatency',
  integrationError: '$context.integrationErrorMessage',
};

/** An HTTP API whose default stage is throttled and logged. */
export function createHttpApi(scope: Construct, retention: RetentionDays, throttle = DEFAULT_THROTTLE): HttpApi {
  const apiName = `${Stack.of(scope).stackName}-${scope.node.id}`;
  const httpApi = new HttpApi(scope, 'HttpApi', { apiName, createDefaultStage: false });
  httpApi.addStage('DefaultStage', {
    autoDeploy: true,
    throttle,
    accessLogSettings: {
      destination: new LogGroupLogDestination(new LogGroup(scope, 'AccessLogs', { retention })),
      format: AccessLogFormat.custom(JSON.stringify(ACCESS_LOG_FIELDS)),
    },
  });
  return httpApi;
}
