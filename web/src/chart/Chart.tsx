import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Sample } from "../api";
import { route, useStream } from "../live";
import { add, columns, type Series } from "./series";
import type { Theme } from "../theme";

export function Chart({ namespace, source, theme }: { namespace: string; source: string; theme: Theme }): JSX.Element {
  const { series, error } = useSamples(namespace, source);
  const [chosen, choose] = useState({ tags: "", metric: "" });
  const tags = series.has(chosen.tags) ? chosen.tags : ([...series.keys()][0] ?? "");
  const samples = series.get(tags) ?? [];
  const metrics = samples.at(-1)?.metrics ?? [];
  const metric = metrics.includes(chosen.metric) ? chosen.metric : (metrics[0] ?? "");
  const data = columns(samples, metric);
  return (
    <section aria-label="Chart">
      {samples.length > 0 && (
        <>
          <Choice name="Metric" choices={metrics} value={metric} choose={(metric) => choose({ tags, metric })} />
          {series.size > 1 && <Choice name="Series" choices={[...series.keys()]} value={tags} choose={(tags) => choose({ tags, metric })} />}
          <Plot key={theme} data={data} />
          <p class="faint">
            {samples.length} samples, <span class="failing">●</span> {data[2].filter((value) => value !== null).length} flagged as anomalies
          </p>
        </>
      )}
      {error ? <p class="failing">{error}</p> : samples.length === 0 && <p class="empty">Waiting for a sample…</p>}
    </section>
  );
}

function useSamples(namespace: string, source: string): { series: Series; error?: string } {
  const [{ series }, setState] = useState<{ series: Series }>({ series: new Map() });
  const error = useStream<Sample>(route(["sources", source, "samples"], { namespace }), (sample) => {
    add(series, sample);
    setState({ series });
  });
  return { series, error };
}

function Choice({ name, choices, value, choose }: { name: string; choices: string[]; value: string; choose: (value: string) => void }): JSX.Element {
  return (
    <label class="field">
      {name}
      <select value={value} onChange={(event) => choose(event.currentTarget.value)}>
        {choices.map((choice) => <option key={choice} value={choice}>{choice}</option>)}
      </select>
    </label>
  );
}

function Plot({ data }: { data: uPlot.AlignedData }): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  useEffect(() => {
    const element = holder.current as HTMLDivElement;
    const size = (): { width: number; height: number } => ({ width: element.clientWidth, height: 190 });
    const created = new uPlot({ ...size(), ...look(element) }, data, element);
    const resizes = new ResizeObserver(() => created.setSize(size()));
    resizes.observe(element);
    plot.current = created;
    return () => {
      resizes.disconnect();
      created.destroy();
    };
  }, []);
  useEffect(() => plot.current?.setData(data), [data]);
  return <div ref={holder} role="img" aria-label="The metric over time, with anomalies marked" />;
}

/** A canvas cannot use the theme's variables, so they are read once for each theme. */
function look(element: HTMLElement): Omit<uPlot.Options, "width" | "height"> {
  const colour = (name: string): string => getComputedStyle(element).getPropertyValue(`--${name}`);
  const axis: uPlot.Axis = { stroke: colour("faint"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
  return {
    cursor: { drag: { x: false } },
    axes: [{ ...axis, space: 70 }, { ...axis, values: (_, ticks) => ticks.map((tick) => compact.format(tick)) }],
    series: [
      { label: "time" },
      { label: "value", stroke: colour("accent"), width: 1.5, points: { show: false } },
      { label: "anomaly", stroke: colour("failing"), paths: () => null, points: { show: true, size: 9, fill: colour("failing") } },
    ],
  };
}
