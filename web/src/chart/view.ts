// What a source's chart shows until the user chooses otherwise.
import { day, hour, minute, type Range } from "./time";

/** Puts db-2 before db-10. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;

/** A source that is sending opens on its last hour, and a recording of the past on all of it. */
export function defaultSpan({ until }: Range, now: number): number {
  return until > now - hour ? hour : Infinity;
}

/** Returns the latest stretch of what there is. A stray sample from the far future does not count as the latest. */
export function latest(extent: Range, span: number, now: number): Range {
  const stray = span < Infinity && extent.since <= now && extent.until > now + day;
  const until = stray ? Math.ceil(now / minute) * minute : extent.until;
  return { since: Math.max(extent.since, until - span), until };
}

/** Adds candidates up to a count. What is shown stays, whatever the next sample's header has. */
export function topUp(shown: string[], candidates: string[], count: number): string[] {
  return [...new Set([...shown, ...candidates])].slice(0, count);
}

/** Returns the names that have each of the words, in any case, sorted. */
export function matching(names: string[], filter: string): string[] {
  const words = filter.toLowerCase().split(/\s+/);
  return names.filter((name) => words.every((word) => name.toLowerCase().includes(word))).sort(byName);
}

/** Returns a function that names a series by the value of one tag, if that tells all apart, or else by the tags that not all have. */
export function shortNames(names: string[]): (name: string) => string {
  const keys = (names[0] ?? "").split(" ").map((tag) => tag.slice(0, tag.indexOf("=") + 1));
  const valueOf = (name: string, key: string): string => name.split(" ").find((tag) => tag.startsWith(key))?.slice(key.length) ?? "";
  const valuesOf = (key: string): string[] => names.map((name) => valueOf(name, key));
  const telling = keys.filter((key) => key && new Set(valuesOf(key).filter(Boolean)).size === names.length);
  const [shortest] = telling.sort((a, b) => valuesOf(a).join().length - valuesOf(b).join().length);
  const shared = (tag: string): boolean => names.every((name) => name.split(" ").includes(tag));
  return (name) => (shortest && valueOf(name, shortest)) || name.split(" ").filter((tag) => !shared(tag)).join(" ") || name || "no tags";
}
