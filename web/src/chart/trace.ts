import type { Double, StoredTrace } from "./api";
import type { Range } from "./time";

/** The points of one series, by rising time. No line is drawn across a null. */
export interface Trace {
  times: number[];
  values: (number | null)[];
}

export const noTrace: Trace = { times: [], values: [] };

export function finite(values: Double[]): (number | null)[] {
  return values.map((value) => (typeof value === "number" ? value : null));
}

export function fromStore({ times, values }: StoredTrace): Trace {
  return { times, values: finite(values) };
}

export function extentOf(times: number[]): Range | undefined {
  const [since, until] = [times[0], times.at(-1)];
  return since === undefined || until === undefined ? undefined : { since, until };
}

/** Returns how many of the times are earlier. */
export function countBefore(times: number[], time: number): number {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle]! < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Returns the points of both. Where both have a time, that of the second counts. */
export function merge(a: Trace, b: Trace): Trace {
  const merged: Trace = { times: [], values: [] };
  for (let i = 0, j = 0; i < a.times.length || j < b.times.length; ) {
    const [inA, inB] = [a.times[i] ?? Infinity, b.times[j] ?? Infinity];
    merged.times.push(Math.min(inA, inB));
    merged.values.push((inA < inB ? a.values[i] : b.values[j]) ?? null);
    if (inA <= inB) i++;
    if (inB <= inA) j++;
  }
  return merged;
}

const neighbours = 8;
const gapFactor = 3;

/**
 * Tells whether the pause before a point is far longer than most around it. So a series may have
 * any interval, change it, or come in pairs, and one outage does not hide the next.
 */
function followsGap(times: number[], index: number): boolean {
  const pause = (i: number): number => times[i]! - times[i - 1]!;
  const [first, last] = [Math.max(1, index - neighbours), Math.min(times.length - 1, index + neighbours)];
  let alike = 0;
  for (let i = first; i <= last; i++) if (i !== index && pause(i) * gapFactor >= pause(index)) alike++;
  return last > first && alike * 4 <= last - first;
}

/** Adds what a stream has sent to what the history has, and marks the outages that the history has not seen. */
export function continued(stored: Trace, live: Trace): Trace {
  const { times, values } = merge(stored, live);
  const known = extentOf(stored.times);
  const marked: Trace = { times: [], values: [] };
  times.forEach((time, i) => {
    const previous = times[i - 1];
    if (previous !== undefined && !(known && previous >= known.since && time <= known.until) && followsGap(times, i)) {
      marked.times.push((previous + time) / 2);
      marked.values.push(null);
    }
    marked.times.push(time);
    marked.values.push(values[i] ?? null);
  });
  return marked;
}

/** Returns the index of the point nearest to a time. Off the line, a point counts only within reach. */
export function pointAt({ times, values }: Trace, time: number, reach = 0): number | undefined {
  const after = countBefore(times, time);
  const near = [after - 1, after].filter((i) => typeof values[i] === "number");
  const distance = (i: number): number => Math.abs(times[i]! - time);
  const [nearest] = near.toSorted((a, b) => distance(a) - distance(b));
  return nearest !== undefined && (near.length === 2 || distance(nearest) <= reach) ? nearest : undefined;
}

/** Returns the indices of the points whose stretch of line is too short to be seen. Undefined values are passed over. */
export function specks(times: ArrayLike<number>, values: ArrayLike<number | null | undefined>, visible: number): number[] {
  const found: number[] = [];
  let stretch: number[] = [];
  for (let i = 0; i <= times.length; i++) {
    if (typeof values[i] === "number") stretch.push(i);
    else if (stretch.length > 0 && (values[i] === null || i === times.length)) {
      if (times[stretch.at(-1)!]! - times[stretch[0]!]! < visible) stretch.forEach((index) => found.push(index));
      stretch = [];
    }
  }
  return found;
}
