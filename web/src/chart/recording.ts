import type { Sample, StoredSeries, Tags } from "./api";
import { covering, parseTime, type Range } from "./time";
import { countBefore, extentOf, fromStore, merge, noTrace, type Trace } from "./trace";

export interface Limits {
  /** A tag that differs from sample to sample must not fill the browser's memory. */
  series: number;
  /** In one series. */
  samples: number;
  /** In all series together. */
  values: number;
}

export const limits: Limits = { series: 100, samples: 20_000, values: 2_000_000 };

/** What an empty trace costs, in values. Headers whose names keep changing would otherwise be free. */
const traceCost = 20;

/** detect --explain adds it to single samples, which still belong to their series. */
const blameTag = "anomaly_metric";

/** Returns the tags that tell a series from the others of its source, as key=value and sorted. No tag has a space. */
export function seriesName(tags: Tags): string {
  return Object.entries(tags).filter(([key]) => key !== blameTag).map(([key, value]) => `${key}=${value}`).sort().join(" ");
}

/** Returns what a reply of the history has of one metric in one series. */
export function storedTrace(all: StoredSeries[], series: string, metric: string): Trace {
  const parts = all.filter((part) => part.metric === metric && seriesName(part.tags) === series);
  return parts.reduce((sum, { tags, trace }) => {
    const { times, values } = fromStore(trace);
    // The pauses between those single samples are no outages.
    const counts = (_: unknown, i: number): boolean => values[i] !== null || !(blameTag in tags);
    return merge(sum, { times: times.filter(counts), values: values.filter(counts) });
  }, noTrace);
}

interface Series {
  /** Those of its samples. */
  times: number[];
  traces: Map<string, Trace>;
  size: number;
}

/** The latest samples of a stream, by tags and metric. They may come in any order, twice, and with any header. */
export class Recording {
  /** How many samples have had to make room. */
  dropped = 0;
  /** How many samples were of series beyond the limit. */
  refused = 0;
  /** What is older than this has to come from the history. */
  completeSince: number | undefined;
  readonly #series = new Map<string, Series>();
  readonly #limits: Limits;
  #size = 0;

  constructor(most = limits) {
    this.#limits = most;
  }

  add(sample: Sample): void {
    const [name, time] = [seriesName(sample.tags), parseTime(sample.time)];
    if (!this.#series.has(name) && this.#series.size >= this.#limits.series) {
      this.refused++;
      return;
    }
    const series = this.#series.get(name) ?? { times: [], traces: new Map<string, Trace>(), size: 0 };
    this.#series.set(name, series);
    this.completeSince ??= time;
    const place = countBefore(series.times, time);
    if (series.times[place] !== time) series.times.splice(place, 0, time);
    sample.metrics.forEach((metric, i) => {
      const value = sample.values[i];
      // NaN says that this row has no value. An infinity is one, but cannot be drawn.
      if (value !== "NaN") this.#put(series, metric, time, typeof value === "number" ? value : null);
    });

    if (series.times.length > this.#limits.samples) this.#halve(series);
    while (this.#size > this.#limits.values) this.#halve([...this.#series.values()].reduce((a, b) => (b.size > a.size ? b : a)));
  }

  get series(): string[] {
    return [...this.#series.keys()];
  }

  /** In the order in which they first came. */
  get metrics(): string[] {
    const metrics = new Set<string>();
    this.#series.forEach(({ traces }) => traces.forEach((_, metric) => metrics.add(metric)));
    return [...metrics];
  }

  get extent(): Range | undefined {
    return covering([...this.#series.values()].map(({ times }) => extentOf(times)));
  }

  trace(series: string, metric: string): Trace {
    return this.#series.get(series)?.traces.get(metric) ?? noTrace;
  }

  #put(series: Series, metric: string, time: number, value: number | null): void {
    let trace = series.traces.get(metric);
    if (!trace) {
      trace = { times: [], values: [] };
      series.traces.set(metric, trace);
      this.#grow(series, traceCost);
    }
    const place = countBefore(trace.times, time);
    const replaced = trace.times[place] === time ? 1 : 0;
    trace.times.splice(place, replaced, time);
    trace.values.splice(place, replaced, value);
    this.#grow(series, 1 - replaced);
  }

  /** Drops the older half at once, as the history is asked anew each time. */
  #halve(series: Series): void {
    const gone = series.times.splice(0, Math.ceil(series.times.length / 2));
    this.dropped += gone.length;
    this.completeSince = Math.max(this.completeSince ?? -Infinity, ...gone.slice(-1));
    for (const [metric, { times, values }] of series.traces) {
      const count = countBefore(times, series.times[0] ?? Infinity);
      times.splice(0, count);
      values.splice(0, count);
      this.#grow(series, times.length > 0 ? -count : -count - traceCost);
      if (times.length === 0) series.traces.delete(metric);
    }
  }

  #grow(series: Series, values: number): void {
    series.size += values;
    this.#size += values;
  }
}
