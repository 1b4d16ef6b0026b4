/** Returns arguments as a POSIX shell reads them back. Names of series have braces and quotes, and come from whoever is scraped. */
export function shellWords(args: string[]): string {
  return args.map((arg) => (/^[\w@%+:,./-][\w@%+:,./=-]*$/.test(arg) ? arg : `'${arg.replaceAll("'", `'\\''`)}'`)).join(" ");
}
