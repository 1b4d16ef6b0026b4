import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { navigate } from "../address";
import type { Picture } from "../chart/canvas";
import { Plot, type Shared } from "../chart/Plot";
import { contains, covering, parseTime, type Range, second, widened } from "../chart/time";
import { extentOf, finite, fromStore, noTrace } from "../chart/trace";
import type { Theme } from "../theme";
import type { Incident, IncidentSeries } from "./api";
import { timeOf } from "./arrange";
import { Direction } from "./Rows";

const firstSeries = 5;

/** An incident's series in order of blame, each with its expected range. All have one time axis and one cursor. */
export function Courses({ incident, address, theme }: { incident: Incident; address: URLSearchParams; theme: Theme }): JSX.Element {
  const [cursor, moveCursor] = useState<number>();
  const zooms = address.getAll("zoom");
  const zoom = zooms.at(-1);
  const courses = useMemo(() => {
    const shaded = timeOf(incident);
    const whole = covering([shaded, ...incident.series.map(({ trace }) => extentOf(trace?.times ?? []))]) ?? shaded;
    const [since = NaN, until = NaN] = zoom?.split("_").map(parseTime) ?? [];
    // The margin keeps an incident that is still open off the edge.
    const range = since < until ? { since, until } : widened(whole, (whole.until - whole.since) / 200 || second);
    return incident.series.map((series) => ({ series, ...courseOf(series, range, shaded) }));
  }, [incident, zoom]);

  const shared: Shared = {
    theme, cursor, moveCursor,
    zoomIn: ({ since, until }) => navigate({ zoom: [...zooms, [since, until].map((time) => new Date(time).toISOString()).join("_")] }),
    zoomOut: () => navigate({ zoom: zooms.slice(0, -1) }),
  };
  const all = address.get("series") === "all";
  const unkept = incident.seriesCount - courses.length;
  return (
    <>
      <div class="incident-key">
        <h3>Series in order of blame</h3>
        <span class="key-band">Expected range</span>
        <span class="key-shade">Incident</span>
        <span class="key-mark">Outside the range</span>
        {zoom && <button onClick={shared.zoomOut}>Zoom out</button>}
      </div>
      <div class="incident-plots">
        {courses.slice(0, all ? undefined : firstSeries).map(({ series, picture, worst }, i) => (
          <Plot key={series.name} name={series.name} picture={picture} height={i === 0 ? 176 : 124} rest={worst} shared={shared}>
            {" "}<Direction series={series} />
          </Plot>
        ))}
      </div>
      {courses.length > firstSeries && (
        <button class="incident-more" onClick={() => navigate({ series: all ? "" : "all" }, "replace")}>{all ? `Show only the first ${firstSeries}` : `Show all ${courses.length} series`}</button>
      )}
      {unkept > 0 && <p class="faint">It had {unkept.toLocaleString("en")} more series, which were less to blame and are not kept.</p>}
    </>
  );
}

/** Also returns when the series had the value and the range that its sentence names. */
function courseOf({ trace: stored, value, low }: IncidentSeries, range: Range, shaded: Range): { picture: Picture; worst: number } {
  const trace = stored ? fromStore(stored) : noTrace;
  const band = stored?.lows.length ? { lows: finite(stored.lows), highs: finite(stored.highs) } : undefined;
  const during = trace.times
    .flatMap((time, i) => (contains(shaded, time) && trace.values[i] !== null ? [{ time, value: trace.values[i]!, low: band?.lows[i], high: band?.highs[i] }] : []));
  const marks = during.filter((point) => point.value < (point.low ?? -Infinity) || point.value > (point.high ?? Infinity)).map(({ time }) => time);
  const unlike = (point: (typeof during)[number]): [number, number] => [Math.abs(point.value - Number(value)), Math.abs(Number(point.low) - Number(low))];
  const [worst] = during.toSorted((a, b) => unlike(a)[0] - unlike(b)[0] || unlike(a)[1] - unlike(b)[1]);
  return { picture: { range, shaded, band, lines: [{ name: "", trace, marks }] }, worst: worst?.time ?? shaded.since };
}
