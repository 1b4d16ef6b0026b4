// Times are milliseconds since 1970, and are shown in the browser's zone.

export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

/** Both ends are included. */
export interface Range {
  since: number;
  until: number;
}

/** Returns the shortest range that has all the others, if there are any. */
export function covering(ranges: (Range | undefined)[]): Range | undefined {
  return ranges.reduce((a, b) => (a && b ? { since: Math.min(a.since, b.since), until: Math.max(a.until, b.until) } : (a ?? b)), undefined);
}

export function widened({ since, until }: Range, margin: number): Range {
  return { since: since - margin, until: until + margin };
}

export function contains({ since, until }: Range, time: number): boolean {
  return time >= since && time <= until;
}

/** Returns where a time lies in a range: from 0 at its start to 1 at its end. */
export function fractionOf({ since, until }: Range, time: number): number {
  return (time - since) / (until - since);
}

/** Reads RFC 3339 to the microsecond, as the history keeps it. Date.parse alone would make one time of a millisecond's samples. */
export function parseTime(text: string): number {
  return Date.parse(text) + Number(/\.\d{3}(\d{3})/.exec(text)?.[1] ?? 0) / 1000;
}

/** Returns a range as the gateway takes it, rounded outwards. */
export function asQuery({ since, until }: Range): { since: string; until: string } {
  return { since: new Date(Math.floor(since)).toISOString(), until: new Date(Math.ceil(until)).toISOString() };
}

const padded = (value: number, digits = 2): string => String(value).padStart(digits, "0");

export function formatDate(time: number): string {
  const date = new Date(time);
  return `${padded(date.getFullYear(), 4)}-${padded(date.getMonth() + 1)}-${padded(date.getDate())}`;
}

export function formatClock(time: number, withMillis = false): string {
  const date = new Date(time);
  const clock = [date.getHours(), date.getMinutes(), date.getSeconds()].map((part) => padded(part)).join(":");
  return withMillis ? `${clock}.${padded(date.getMilliseconds(), 3)}` : clock;
}

/** Gives the offset at that time, as names such as IST stand for several zones. */
export function formatZone(time: number): string {
  const offset = -Math.round(new Date(time).getTimezoneOffset());
  if (offset === 0) return "UTC";
  const [hours, minutes] = [Math.floor(Math.abs(offset) / 60), Math.abs(offset) % 60];
  return `UTC${offset > 0 ? "+" : "-"}${hours}${minutes ? `:${padded(minutes)}` : ""}`;
}

export function formatTime(time: number, withMillis = false): string {
  return `${formatDate(time)} ${formatClock(time, withMillis)} ${formatZone(time)}`;
}

/** Says the date and the zone once, where both ends have the same. */
export function formatRange({ since, until }: Range): string {
  const withMillis = until > since && until - since < 2 * second;
  if (formatZone(since) !== formatZone(until)) return `${formatTime(since)} to ${formatTime(until)}`;
  const date = formatDate(since) === formatDate(until) ? "" : `${formatDate(until)} `;
  return `${formatDate(since)} ${formatClock(since, withMillis)} to ${date}${formatClock(until, withMillis)} ${formatZone(until)}`;
}

/** Labels an axis whose ticks are a step apart. A second line has the date, where that is new. */
export function formatTimeTicks(ticks: number[], step: number): string[] {
  return ticks.map((tick, i) => {
    const date = formatDate(tick);
    if (step >= day) return date;
    const clock = step >= minute ? formatClock(tick).slice(0, 5) : formatClock(tick, step < second);
    return i > 0 && date === formatDate(ticks[i - 1] ?? tick) ? clock : `${clock}\n${date}`;
  });
}

/** Gives the two largest units: "2h 5m". */
export function formatDuration(millis: number): string {
  const seconds = Math.round(millis / second);
  const parts = [`${Math.floor(seconds / 86400)}d`, `${Math.floor(seconds / 3600) % 24}h`, `${Math.floor(seconds / 60) % 60}m`, `${seconds % 60}s`];
  const counts = (part: string): boolean => !part.startsWith("0");
  const first = parts.findIndex(counts);
  return first < 0 ? "0s" : parts.slice(first, first + 2).filter(counts).join(" ");
}
