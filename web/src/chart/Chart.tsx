import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { useLive } from "../live";
import type { Theme } from "../theme";
import type { HistoryReply, SourceHistory } from "./api";
import { type Line, maxLines } from "./canvas";
import { counted } from "./numbers";
import { Picker } from "./Picker";
import { Plot, type Shared } from "./Plot";
import { useWidth } from "./pointer";
import { limits, seriesName, storedTrace } from "./recording";
import { historyRoute, type Source, useContents, useKept, useRecording } from "./source";
import { contains, covering, day, formatRange, hour, minute, type Range, second, widened } from "./time";
import { continued, type Trace } from "./trace";
import { defaultSpan, latest, shortNames, topUp } from "./view";

const spans = { "5m": 5 * minute, "1h": hour, "6h": 6 * hour, "1d": day, "7d": 7 * day, All: Infinity };
const firstMetrics = 3;
const maxMetrics = 8;
/** detect adds it, with a 1 where an incident opens or gets worse. */
const flag = "anomaly";

interface Reply {
  history: SourceHistory | undefined;
  error: string | undefined;
}

interface Props extends Source {
  theme: Theme;
}

/** A source's metrics: what the history has of them, and then what the source sends. Each has a plot, and so a scale, of its own. */
export function Chart(props: Props): JSX.Element {
  return <SourceChart key={`${props.namespace}/${props.source}`} {...props} />;
}

function SourceChart({ theme, ...source }: Props): JSX.Element {
  const section = useRef<HTMLElement>(null);
  const width = useWidth(section);
  const { recording, version, error } = useRecording(source);
  const kept = useKept(source);
  const [chosenSpan, chooseSpan] = useState<number>();
  const [zooms, setZooms] = useState<Range[]>([]);
  const [cursor, moveCursor] = useState<number>();
  const [replies, setReplies] = useState(new Map<string, Reply>());

  const live = useMemo(() => ({ extent: recording.extent, metrics: recording.metrics, series: recording.series }), [version]);
  const extent = covering([kept.extent, live.extent]);
  const span = chosenSpan ?? (extent ? defaultSpan(extent, Date.now()) : hour);
  const range = zooms.at(-1) ?? (extent && latest(extent, span, Date.now()));

  // The history is needed up to where the stream takes over, so that what is asked of it stays the same while samples come.
  const seam = useRef<number | undefined>(undefined);
  if (kept.extent && (seam.current === undefined || kept.extent.until > (live.extent?.until ?? -Infinity))) seam.current = kept.extent.until;
  const past = kept.extent && latest({ since: kept.extent.since, until: Math.max(seam.current ?? -Infinity, recording.completeSince ?? -Infinity) }, span, Date.now());
  const asked = kept.extent && (zooms.at(-1) ?? past);
  const contents = useContents(source, asked, [], span, zooms.at(-1));

  const allMetrics = useMemo(() => [...new Set([...(contents?.metrics ?? []), ...live.metrics])], [contents, live]);
  const measured = allMetrics.filter((metric) => metric !== flag && metric !== "anomaly_score");
  const [metrics, chooseMetrics] = useChoice(measured.length > 0 ? measured : allMetrics, firstMetrics);
  // A reply ends after 100 series, and those of the chosen metrics may be beyond them.
  const narrower = useContents(source, contents && isCut(contents) && metrics.length > 0 ? asked : undefined, metrics, span, zooms.at(-1));
  const allSeries = useMemo(() => {
    const stored = [narrower, contents].flatMap((reply) => reply?.series ?? []);
    return [...new Set([...stored.map(({ tags }) => seriesName(tags)), ...live.series])];
  }, [contents, narrower, live]);
  const [series, chooseSeries] = useChoice(allSeries, maxLines);
  const label = shortNames(allSeries);

  const { pictures, flagged } = useMemo(() => {
    const traceOf = (name: string, metric: string): Trace => continued(storedTrace(replies.get(name)?.history?.series ?? [], name, metric), recording.trace(name, metric));
    const marks = series.map((name) => {
      const { times, values } = traceOf(name, flag);
      return times.filter((time, i) => values[i] === 1 && range && contains(range, time));
    });
    const linesOf = (metric: string): Line[] => series.map((name, i) => ({ name: allSeries.length > 1 ? label(name) : "", trace: traceOf(name, metric), marks: marks[i] ?? [] }));
    const drawn = range && series.length > 0 && (range.until > range.since ? range : widened(range, second));
    return { pictures: drawn ? metrics.map((metric) => ({ metric, picture: { range: drawn, lines: linesOf(metric) } })) : [], flagged: marks.flat().length };
  }, [version, replies, allSeries, JSON.stringify([range, metrics, series])]);

  const shared: Shared = { theme, cursor, moveCursor, zoomIn: (part) => setZooms([...zooms, part]), zoomOut: () => setZooms(zooms.slice(0, -1)) };
  const thinned = series.some((name) => replies.get(name)?.history?.thinned);
  const historyError = kept.error ?? series.map((name) => replies.get(name)?.error).find(Boolean);
  const note = (name: string, reply: Reply): void =>
    setReplies((all) => new Map([...all].filter(([other]) => series.includes(other))).set(name, reply));

  return (
    <section ref={section} class="chart" aria-label="Chart">
      {asked && metrics.length > 0 && series.map((name) => (
        <Follow
          key={name}
          // The width is rounded, or each step of resizing a window would be a request.
          path={historyRoute(source, asked, { metric: [...new Set([...metrics, flag])], tag: name.split(" "), width: String(Math.max(100, Math.ceil(width / 100) * 100)) })}
          note={(reply) => note(name, reply)}
        />
      ))}
      {range && allSeries.length > 0 && (
        <>
          <div class="chart-range">
            <div class="segments" role="group" aria-label="Time up to the latest sample">
              {Object.entries(spans).map(([name, length]) => (
                <button key={name} aria-pressed={zooms.length === 0 && length === span} onClick={() => (chooseSpan(length), setZooms([]))}>{name}</button>
              ))}
            </div>
            {zooms.length > 0 ? <button onClick={shared.zoomOut}>Zoom out</button> : <span class="faint">Drag to zoom</span>}
          </div>
          <Picker title="Metrics" names={allMetrics} chosen={metrics} most={maxMetrics} choose={chooseMetrics} />
          {allSeries.length > 1 && <Picker title="Series" names={allSeries} chosen={series} most={maxLines} label={label} choose={chooseSeries} />}
          {pictures.map(({ metric, picture }) => <Plot key={metric} name={metric} picture={picture} height={pictures.length > 1 ? 128 : 190} shared={shared} />)}
          {pictures.length === 0 && <p class="empty">{allMetrics.length > 0 ? "Choose a metric and a series." : "The samples of this time have no values."}</p>}
          <p class="faint">{formatRange(range)}</p>
          {allMetrics.includes(flag) && <p class="faint"><span class="failing">●</span> {flagged}{thinned && flagged > 0 && " or more"} flagged by detect</p>}
          {thinned && <p class="faint">The history is thinned to its highest and lowest values. Zoom in to see all.</p>}
        </>
      )}
      {recording.dropped > 0 && (
        <p class="faint">The page has dropped the oldest {counted(recording.dropped, "sample")} of the stream to save memory{kept.extent ? ", and shows the history in their place." : "."}</p>
      )}
      {recording.refused > 0 && <p class="waiting">The source has more than {limits.series} series. The chart leaves out the others, which have sent {counted(recording.refused, "sample")}.</p>}
      {narrower && isCut(narrower) && narrower.series[0]?.metric === narrower.series.at(-1)?.metric && (
        <p class="waiting">The history has {narrower.seriesFound.toLocaleString("en")} series of these metrics. The chart offers the first {narrower.series.length}.</p>
      )}
      {historyError && <p class="waiting">The history cannot be read: {historyError}</p>}
      <StreamState error={error} hasHistory={!!kept.extent} hasSamples={!!live.extent} loading={kept.extent ? allSeries.length === 0 && !contents : kept.enabled === undefined && !kept.error} />
      {kept.enabled === false && live.extent && <p class="faint">The history is off, so this shows only what came since it was opened.</p>}
    </section>
  );
}

function isCut({ series, seriesFound }: SourceHistory): boolean {
  return seriesFound > series.length;
}

/** The first few candidates are shown until the user chooses. */
function useChoice(candidates: string[], count: number): [string[], (names: string[]) => void] {
  const [chosen, choose] = useState<string[]>();
  const first = useRef<string[]>([]);
  first.current = topUp(first.current, candidates, count);
  return [chosen ?? first.current, choose];
}

/** Follows the history of one series. A single request for all would also bring those that are not shown. */
function Follow({ path, note }: { path: string; note: (reply: Reply) => void }): null {
  const { data, error } = useLive<HistoryReply>(path);
  useEffect(() => note({ history: data?.history ?? undefined, error }), [data, error]);
  return null;
}

function StreamState({ error, hasHistory, hasSamples, loading }: { error: string | undefined; hasHistory: boolean; hasSamples: boolean; loading: boolean }): JSX.Element | null {
  if (loading && !hasSamples) return <p class="empty">Loading…</p>;
  if (!error) return hasHistory || hasSamples ? null : <p class="empty">Waiting for a sample…</p>;
  if (/closed by the other side|the stream has ended/.test(error)) return <p class="faint">The source has ended its stream. The chart goes on if it sends more.</p>;
  if (hasHistory) return <p class="faint">This is the history. No new samples are coming: {error}</p>;
  return <p class="failing">No samples are coming: {error}</p>;
}
