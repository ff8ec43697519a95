import { CfnOutput, Duration } from 'aws-cdk-lib';
import {
  HttpMethod,
  HttpRoute,
  HttpRouteKey,
  type IHttpApi,
  type IHttpRouteAuthorizer,
  type ThrottleSettings,
} from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { ManagedPolicy, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, type FunctionOptions, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, LogGroupGrants, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { Api } from '../api/define-api.js';
import { ApiPolicy } from '../api/policy.js';
import { type BundlingOptions, bundledCode } from './bundle.js';
import { createHttpApi } from './http-api.js';
import { IdempotencyTable } from './idempotency-table.js';
import { Monitoring, type MonitoringOptions } from './monitoring.js';
import { serviceNameOf } from './watched.js';

const MAX_TIMEOUT_SECONDS = 28;

export interface IdempotentApiProps {
  /** The result of `defineApi`. */
  readonly api: Api;
  /** The file that exports `handler`, made with `createHandler`. */
  readonly entry: string;
  /** An API to add the routes to. @default a new one, throttled and with access logs */
  readonly httpApi?: IHttpApi;
  /** @default the default authorizer of `httpApi`, if any. The handler's `scope` authenticates either way */
  readonly authorizer?: IHttpRouteAuthorizer;
  /** For a new HTTP API. @default 1,000 requests a second, in bursts of 2,000 */
  readonly throttle?: ThrottleSettings;
  /** @default a new table */
  readonly keys?: IdempotencyTable;
  /** @default arm64, 1,024 MB and 10 seconds. A crashed request's key is busy for the timeout */
  readonly functionOptions?: FunctionOptions;
  /** @default one minified CommonJS file */
  readonly bundling?: BundlingOptions;
  /** @default RetentionDays.THREE_MONTHS */
  readonly logRetention?: RetentionDays;
  /** `false` leaves out the dashboard and alarms. @default both, with a new topic */
  readonly monitoring?: MonitoringOptions | false;
}

/**
 * A declaration, deployed: its routes, one function, the key table, a dashboard and alarms.
 *
 * @example
 * const shop = new IdempotentApi(this, 'Api', { api, entry: 'src/handler.ts' });
 * orders.grantReadWriteData(shop.function);
 */
export class IdempotentApi extends Construct {
  readonly httpApi: IHttpApi;
  readonly function: LambdaFunction;
  readonly keys: IdempotencyTable;
  readonly monitoring: Monitoring | undefined;

  constructor(scope: Construct, id: string, props: IdempotentApiProps) {
    super(scope, id);
    const { api, logRetention = RetentionDays.THREE_MONTHS } = props;
    if (props.httpApi && props.throttle) {
      throw new Error("idemgate: throttle is set beside an existing httpApi. Set it on that API's stage.");
    }
    const policy = new ApiPolicy(api);
    const service = serviceNameOf(this);
    this.function = this.#createFunction(props, logRetention);
    this.keys = (props.keys ?? new IdempotencyTable(this, 'Keys')).attach(this.function, { api, service });
    this.httpApi = props.httpApi ?? createHttpApi(this, logRetention, props.throttle);
    if (!props.httpApi) new CfnOutput(this, 'Url', { value: this.httpApi.apiEndpoint });

    // One permission for all routes: a function's resource policy holds only 20 KB.
    const integration = new HttpLambdaIntegration('Function', this.function, { scopePermissionToRoute: false });
    for (const { route } of policy.operations) {
      // Named by route, so that renaming an operation does not make CloudFormation add a route that exists.
      new HttpRoute(this, `${route.method} ${route.path.replaceAll('/', ' ')}`, {
        httpApi: this.httpApi,
        routeKey: HttpRouteKey.with(route.path, HttpMethod[route.method]),
        integration,
        authorizer: props.authorizer ?? this.httpApi.defaultAuthorizer,
        authorizationScopes: props.authorizer ? undefined : this.httpApi.defaultAuthorizationScopes,
      });
    }

    if (props.monitoring === false) return;
    const operations = Object.values(policy.operationsByPrefix()).flat();
    const subject = {
      service,
      operations,
      functions: [this.function],
      tables: [this.keys.table],
      httpApi: this.httpApi,
    };
    this.monitoring = new Monitoring(this, 'Monitoring', subject, props.monitoring);
  }

  #createFunction(
    { entry, bundling, functionOptions = {} }: IdempotentApiProps,
    retention: RetentionDays,
  ): LambdaFunction {
    const { timeout = Duration.seconds(10) } = functionOptions;
    if (timeout.toSeconds() > MAX_TIMEOUT_SECONDS) {
      throw new Error(
        `idemgate: functionOptions.timeout is ${timeout.toSeconds()} seconds. ` +
          `Use ${MAX_TIMEOUT_SECONDS} or less, so that the function ends before the gateway gives up.`,
      );
    }
    const logGroup = functionOptions.logGroup ?? new LogGroup(this, 'Logs', { retention });
    // A role of our own, since the CDK's may write to every log group in the account.
    const role =
      functionOptions.role ?? new Role(this, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    LogGroupGrants.fromLogGroup(logGroup).write(role);
    if (functionOptions.vpc) {
      role.addManagedPolicy(ManagedPolicy.fromAwsManagedPolicyName('service-role/AWSLambdaVPCAccessExecutionRole'));
    }
    return new LambdaFunction(this, 'Function', {
      architecture: Architecture.ARM_64,
      memorySize: 1024,
      ...functionOptions,
      runtime: Runtime.NODEJS_24_X,
      handler: 'index.handler',
      code: bundledCode(entry, bundling),
      timeout,
      logGroup,
      role,
    });
  }
}
