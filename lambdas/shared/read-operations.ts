import { fields, pageQuery } from './fields.js';

const page = fields(pageQuery);

type ReadOperations<Name extends string> = {
  [Each in Name as `get${Each}`]: { route: `GET /${string}/{id}`; summary: string };
} & {
  [Each in Name as `list${Each}s`]: { route: `GET /${string}`; summary: string; query: typeof page };
};

/** The two routes by which each kind of resource is read back, from its name and its path. */
export function readOperations<Name extends string>(paths: Record<Name, `/${string}`>): ReadOperations<Name> {
  const operations = Object.entries(paths).flatMap(([name, path]) => [
    [`get${name}`, { route: `GET ${path}/{id}`, summary: 'Read one' }],
    [`list${name}s`, { route: `GET ${path}`, summary: 'List, newest first', query: page }],
  ]);
  return Object.fromEntries(operations);
}
