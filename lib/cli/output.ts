/** What a command found. `ok: false` is an answer, such as "no such key", and exits with 1. A failure to run throws. */
export interface Report {
  readonly ok: boolean;
  readonly data: object;
  readonly lines: readonly string[];
}

/** Escapes control characters, so that text from a client or a server cannot drive the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function columns(rows: readonly (readonly string[])[]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const widths = (rows[0] ?? []).map((_, column) => width(column));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/** Prints a command's report or its error, and sets the exit code. */
export async function report({ json }: { json?: boolean }, run: () => Promise<Report> | Promise<void>): Promise<void> {
  // The SDK's notice about future Node versions is not the command's output.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  try {
    const result = await run();
    if (!result) return;
    console.log(json ? JSON.stringify(result.data, null, 2) : result.lines.map(printable).join('\n'));
    process.exitCode = result.ok ? 0 : 1;
  } catch (error) {
    const message = (error instanceof Error && error.message) || String(error);
    if (json) console.log(JSON.stringify({ error: message }));
    console.error(message.split('\n').map(printable).join('\n'));
    process.exitCode = 2;
  }
}
