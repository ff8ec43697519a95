import { WRITE_METHODS } from '../contract/contract.js';
import { settingError } from '../contract/settings.js';

const METHODS = ['GET', 'HEAD', 'OPTIONS', ...WRITE_METHODS] as const;

export type Method = (typeof METHODS)[number];
/** A method and a path, such as `POST /customers/{id}/cards`. */
export type RouteKey = `${Method} /${string}`;

export interface Route {
  readonly method: Method;
  readonly path: string;
  readonly segments: readonly string[];
}

export function parameterName(segment: string): string | undefined {
  return /^\{(\w+)\}$/.exec(segment)?.[1];
}

export function parseRoute(where: string, routeKey: string): Route {
  const [, verb, path] = /^(\S+) (\/\S*)$/.exec(routeKey) ?? [];
  const method = METHODS.find((known) => known === verb);
  if (!method || !path) {
    throw settingError(where, routeKey, `Use one of ${METHODS.join(', ')}, a space and a path, as in "POST /quotes"`);
  }
  const segments = path === '/' ? [] : path.slice(1).split('/');
  const bad = segments.find((segment) => !parameterName(segment) && !/^[\w.~@-][\w.~@:-]*$/.test(segment));
  if (bad !== undefined) {
    throw settingError(where, routeKey, `Make the segment "${bad}" plain text or a parameter such as {id}`);
  }
  const parameters = segments.filter(parameterName);
  if (new Set(parameters).size < parameters.length) {
    throw settingError(where, routeKey, 'Give each parameter a name of its own');
  }
  return { method, path, segments };
}
