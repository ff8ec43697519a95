import type { HttpResponse } from 'idemgate';
import type { Collection, Page, PageQuery } from './collection.js';
import type { Tenant } from './layout.js';

/** How an API wraps what it returns. */
export interface Envelope {
  one(status: number, resource: object): HttpResponse;
  page(page: Page<object>): HttpResponse;
}

type ReadHandlers<Name extends string> = {
  [Each in Name as `get${Each}`]: (input: { scope: Tenant; params: { id: string } }) => Promise<HttpResponse>;
} & {
  [Each in Name as `list${Each}s`]: (input: { scope: Tenant; query: PageQuery }) => Promise<HttpResponse>;
};

/** The handlers for `readOperations`. */
export function readHandlers<Name extends string>(
  envelope: Envelope,
  collections: Record<Name, Pick<Collection<object>, 'get' | 'list'>>,
): ReadHandlers<Name> {
  const handlers = Object.entries<Pick<Collection<object>, 'get' | 'list'>>(collections).flatMap(
    ([name, collection]) => {
      const { getOne, listOnes }: ReadHandlers<'One'> = {
        getOne: async ({ scope, params }) => envelope.one(200, await collection.get(scope, params.id)),
        listOnes: async ({ scope, query }) => envelope.page(await collection.list(scope, query)),
      };
      return [
        [`get${name}`, getOne],
        [`list${name}s`, listOnes],
      ];
    },
  );
  return Object.fromEntries(handlers);
}
