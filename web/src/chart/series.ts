import type { Sample } from "../api";

const maxSamples = 600;
/** A tag that differs from sample to sample must not fill the browser's memory. */
const maxSeries = 100;

/** The latest samples of a stream, by their tags. A merged stream has a series for each of its inputs. */
export type Series = Map<string, Sample[]>;

export function add(series: Series, sample: Sample): void {
  const tags = Object.entries(sample.tags).map(([key, value]) => `${key}=${value}`).sort().join(" ");
  const samples = series.get(tags) ?? [];
  if (series.size >= maxSeries && samples.length === 0) return;
  // A chart needs rising times, and a recording that is replayed again starts over.
  if (Date.parse(sample.time) < Date.parse(samples.at(-1)?.time ?? sample.time)) samples.length = 0;
  if (samples.push(sample) > maxSamples) samples.shift();
  series.set(tags, samples);
}

function valueOf(sample: Sample, metric: string): number | null {
  const value = sample.values[sample.metrics.indexOf(metric)];
  return typeof value === "number" ? value : null;
}

/** Returns the times in seconds, a metric's values, and those of them that are flagged as anomalies. */
export function columns(samples: Sample[], metric: string): [number[], (number | null)[], (number | null)[]] {
  return [
    samples.map(({ time }) => Date.parse(time) / 1000),
    samples.map((sample) => valueOf(sample, metric)),
    samples.map((sample) => (valueOf(sample, "anomaly") === 1 ? valueOf(sample, metric) : null)),
  ];
}
