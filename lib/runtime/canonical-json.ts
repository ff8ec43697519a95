type Member = [name: string, value: string];

/** An array keeps its text so far. An object keeps its members, to sort them when it closes. */
type Container = { text: string } | { members: Member[]; name: string | undefined };

const LITERAL_END = /[\s,\]}]|$/g;
const NEEDS_RESPELLING = /[\\\ud800-\udfff]/;

/**
 * One spelling for all JSON texts that differ only in whitespace, member order or string escapes, or nothing if the
 * text is not JSON. Values never pass through JavaScript objects or doubles, so numbers keep their digits, and
 * `__proto__` and repeated members count. It keeps its own stack, so depth is no limit.
 */
export function canonicalJson(text: string): string | undefined {
  if (!isJson(text)) return undefined;
  const parents: Container[] = [];
  let open: Container = { text: '' };

  for (let at = 0; at < text.length; ) {
    const start = at;
    const character = text.charAt(at++);
    let value: string;
    if (character <= ' ' || character === ',' || character === ':') continue;
    if (character === '{' || character === '[') {
      parents.push(open);
      open = character === '{' ? { members: [], name: undefined } : { text: '' };
      continue;
    }
    if (character === '}' || character === ']') {
      value = close(open);
      open = parents.pop() as Container;
    } else if (character === '"') {
      at = stringEnd(text, at);
      value = text.slice(start, at);
      if (NEEDS_RESPELLING.test(value)) value = JSON.stringify(JSON.parse(value));
    } else {
      LITERAL_END.lastIndex = at;
      at = LITERAL_END.exec(text)?.index ?? text.length;
      value = text.slice(start, at);
    }
    add(open, value);
  }
  return close(open);
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function stringEnd(text: string, from: number): number {
  for (let quote = text.indexOf('"', from); ; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text.charAt(quote - 1 - backslashes) === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
}

function add(container: Container, value: string): void {
  if ('text' in container) {
    container.text += `${value},`;
  } else if (container.name === undefined) {
    container.name = value;
  } else {
    container.members.push([container.name, value]);
    container.name = undefined;
  }
}

// Concatenation links strings where `join` would copy them, at every level of a deep document.
function close(container: Container): string {
  if ('text' in container) return `[${container.text}]`;
  let text = '{';
  for (const [name, value] of container.members.sort(byName)) text += `${name}:${value},`;
  return `${text}}`;
}

/** For a stable sort: repeats of a name keep their order, which decides their meaning. */
export function byName([a]: readonly [string, string], [b]: readonly [string, string]): number {
  return a < b ? -1 : Number(a > b);
}
