import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { GenericSchema } from 'valibot';

const target = 'draft-2020-12';

export interface JsonSchema {
  readonly properties?: Readonly<Record<string, object>>;
  readonly required?: readonly string[];
}

/** Standard Schema says nothing of JSON Schema. Zod and ArkType add the companion standard; Valibot has a converter. */
export async function jsonSchemaOf(schema: StandardSchemaV1, side: 'input' | 'output'): Promise<JsonSchema> {
  const { vendor, jsonSchema }: { vendor: string } & Partial<StandardJSONSchemaV1.Props> = schema['~standard'];
  let converted: object = { description: `Validated by ${vendor}, which gives no JSON Schema.` };
  if (jsonSchema) {
    converted = jsonSchema[side]({ target, libraryOptions: { unrepresentable: 'any' } });
  } else if (vendor === 'valibot') {
    const { toJsonSchema } = await import('@valibot/to-json-schema').catch(() => {
      throw new Error('Valibot schemas need a converter: npm install --save-dev @valibot/to-json-schema');
    });
    converted = toJsonSchema(schema as GenericSchema, { target, typeMode: side, errorMode: 'ignore' });
  }
  const { $schema, ...rest }: JsonSchema & { $schema?: string } = converted;
  return rest;
}

/** A schema's references to its own parts, rewritten for its place in a document. */
export function placedAt(pointer: string, schema: JsonSchema): JsonSchema {
  return JSON.parse(JSON.stringify(schema).replaceAll('"$ref":"#', `"$ref":"${pointer}`));
}
