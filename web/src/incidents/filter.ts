// Which incidents are listed, as the address has it.
import type { Parameters } from "../address";
import { covering, day, hour, minute, parseTime, type Range, second, widened } from "../chart/time";
import type { IncidentList } from "./api";
import { timeOf } from "./arrange";

export interface Filter {
  /** Each is empty, an age such as 12h, or a time. */
  since: string;
  until: string;
  /** As key=value. */
  tags: string[];
  /** This is not the address's `source`, which an alert's link has for its one incident. */
  ofSource: string;
  /** The token of each page up to this one, but for the first. */
  pages: string[];
}

export function filterIn(address: URLSearchParams): Filter {
  const text = (key: string): string => address.get(key) ?? "";
  return { since: text("since"), until: text("until"), tags: address.getAll("tag"), ofSource: text("ofSource"), pages: address.getAll("page") };
}

/** Returns the changes to the address that show an incident. Without one, the view opens the newest that is listed. */
export function showing(incident?: { namespace: string; id: string }): Parameters {
  return { incident: incident?.id ?? "", namespace: incident?.namespace ?? "", source: "", zoom: "", series: "" };
}

/** Returns the changes to the address that list other incidents, from their first page on. */
export function listing(changes: Parameters): Parameters {
  return { ...showing(), page: "", ...changes };
}

/** A tag replaces any with its key, as no incident has two values for one. */
export function withTag(tags: string[], tag: string): string[] {
  const key = tag.slice(0, tag.indexOf("=") + 1);
  return [...tags.filter((other) => !other.startsWith(key)), tag];
}

const units: Record<string, number> = { ms: 1, s: second, m: minute, h: hour, d: day, w: 7 * day, y: 365 * day };

/** Reads an end of a range as the gateway does. */
export function momentOf(text: string, now: number): number | undefined {
  const parts = [...text.matchAll(/(\d+)(ms|[smhdwy])/gy)];
  const isAge = text !== "" && parts.map(([part]) => part).join("") === text;
  const moment = isAge ? parts.reduce((time, [, count, unit]) => time - Number(count) * (units[unit ?? ""] ?? 0), now) : parseTime(text.replace(" ", "+"));
  return Number.isNaN(moment) ? undefined : moment;
}

/** Returns the time that a page of the list covers. It ends where another page begins, so that no time looks quiet that was not. */
export function rangeOf({ since, until, pages }: Filter, { incidents, nextPageToken }: IncidentList, now: number): Range | undefined {
  const found = covering(incidents.map(timeOf));
  const around = found && widened(found, Math.max((found.until - found.since) / 50, 30 * second));
  const start = (nextPageToken ? undefined : momentOf(since, now)) ?? around?.since;
  const end = (pages.length > 0 ? undefined : (momentOf(until, now) ?? (/^\d+[a-z]/.test(since) ? now : undefined))) ?? around?.until;
  return start !== undefined && end !== undefined && start < end ? { since: start, until: end } : around;
}

/** Returns round times in a range, at most about this many, and how far apart they are. */
export function ticksIn({ since, until }: Range, most: number): { ticks: number[]; step: number } {
  const least = (until - since) / Math.max(1, most);
  const steps = [...[1, 5, 15, 30].flatMap((n) => [n * second, n * minute]), ...[1, 2, 3, 6, 12].map((n) => n * hour), day, 2 * day, 7 * day].sort((a, b) => a - b);
  const step = steps.find((step) => step >= least) ?? Math.ceil(least / (7 * day)) * 7 * day;
  // They are round on the local clock, whose offset may change on the way.
  const offset = (time: number): number => new Date(time).getTimezoneOffset() * minute;
  const ticks: number[] = [];
  for (let local = Math.ceil((since - offset(since)) / step) * step; local + offset(until) <= until; local += step) ticks.push(local + offset(local + offset(local)));
  return { ticks: [...new Set(ticks)].filter((tick) => tick >= since && tick <= until), step };
}
