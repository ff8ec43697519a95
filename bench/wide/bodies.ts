import { randomUUID } from 'node:crypto';

/** A little under Lambda's 6 MB, which must also hold the escapes of a JSON body. */
export const SIZES = { '200 B': 200, '10 KB': 10_000, '1 MB': 1_000_000, '6 MB': 5_400_000 } as const;

function repeated(bytes: number, part: (index: number) => string): string {
  const parts: string[] = [];
  for (let length = 0; length < bytes; length += (parts.at(-1)?.length ?? 0) + 1) parts.push(part(parts.length));
  return parts.join(',');
}

function nested(bytes: number, open: string, close: string): string {
  const depth = Math.floor(bytes / (open + close).length);
  return `${open.repeat(depth)}0${close.repeat(depth)}`;
}

export const SHAPES = {
  records: (bytes) =>
    `{"rows":[${repeated(bytes, (row) => `{"ref":"${randomUUID()}","memo":"Invoice ${row} for March","due":${row * 31}}`)}]}`,
  digits: (bytes) => `[${repeated(bytes, (index) => String(index % 10))}]`,
  members: (bytes) => `{${repeated(bytes, () => `"${randomUUID().slice(0, 8)}":1`)}}`,
  escapes: (bytes) => `[${repeated(bytes, () => '"\\u00e9\\"\\\\"')}]`,
  'deep arrays': (bytes) => nested(bytes, '[', ']'),
  'deep objects': (bytes) => nested(bytes, '{"b":0,"a":', '}'),
} satisfies Record<string, (bytes: number) => string>;
