import { unescape as decodeSegment } from 'node:querystring';
import { parameterName, type Route } from './route.js';

export interface RouteMatch<T> {
  readonly target: T;
  readonly params: Readonly<Record<string, string>>;
}

interface Branch<T> {
  readonly literals: Map<string, Branch<T>>;
  parameter?: Branch<T>;
  target?: T;
}

/** Matches concrete paths to routes. A literal segment wins over a parameter, as at the gateway. */
export class Router<T extends { readonly route: Route }> {
  readonly #root: Branch<T> = { literals: new Map() };

  constructor(targets: Iterable<T>) {
    for (const target of targets) this.#add(target);
  }

  match(method: string, path: string): RouteMatch<T> | undefined {
    // Frameworks forgive escapes and stray slashes, so such a spelling must not slip past its operation.
    const segments = path
      .split('/')
      .filter(Boolean)
      .map((segment) => decodeSegment(segment));
    const target = find(this.#root, [method, ...segments], 0);
    if (!target) return undefined;
    const params: Record<string, string> = {};
    target.route.segments.forEach((segment, index) => {
      const name = parameterName(segment);
      if (name) params[name] = segments[index] ?? '';
    });
    return { target, params };
  }

  #add(target: T): void {
    const { method, path, segments } = target.route;
    let branch = this.#root;
    for (const step of [method, ...segments]) {
      const isParameter = parameterName(step) !== undefined;
      const next = (isParameter ? branch.parameter : branch.literals.get(step)) ?? { literals: new Map() };
      if (isParameter) branch.parameter = next;
      else branch.literals.set(step, next);
      branch = next;
    }
    if (branch.target) {
      const other = branch.target.route.path;
      throw new Error(`idemgate: "${method} ${path}" and "${method} ${other}" match the same requests. Remove one.`);
    }
    branch.target = target;
  }
}

function find<T>(branch: Branch<T> | undefined, steps: readonly string[], depth: number): T | undefined {
  const step = steps[depth];
  if (!branch || step === undefined) return branch?.target;
  return find(branch.literals.get(step), steps, depth + 1) ?? find(branch.parameter, steps, depth + 1);
}
