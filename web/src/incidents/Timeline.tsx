import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { linkTo, navigate } from "../address";
import { counted } from "../chart/numbers";
import { over, useBrush, useWidth } from "../chart/pointer";
import { asQuery, formatRange, formatTime, formatTimeTicks, fractionOf, type Range } from "../chart/time";
import type { Incident } from "./api";
import { keyOf, type Lane, lanesOf, timeOf } from "./arrange";
import { filterIn, listing, showing, ticksIn, withTag } from "./filter";
import { reveal } from "./reveal";

const pixelsPerTick = 96;

interface Props {
  incidents: Incident[];
  groups: Incident[][];
  range: Range;
  /** The key of the incident that is shown. */
  current: string;
  address: URLSearchParams;
}

/** A lane for each host. Tab passes over its incidents, as the list has them too. */
export function Timeline({ incidents, groups, range, current, address }: Props): JSX.Element {
  const tracks = useRef<HTMLDivElement>(null);
  const scroller = useRef<HTMLDivElement>(null);
  const width = useWidth(tracks);
  const { ticks, step } = ticksIn(range, width / pixelsPerTick);
  const { brushed, handlers } = useBrush(range, (part) => navigate(listing(asQuery(part))));
  useEffect(() => reveal(scroller.current), [current]);

  const lanes = lanesOf(incidents);
  const only = ({ host, incidents }: Lane): string =>
    linkTo(listing(host.tag ? { tag: withTag(filterIn(address).tags, host.tag) } : { ofSource: incidents[0]?.source ?? "" }), address);
  const at = (time: number): { left: string } => ({ left: `${100 * Math.max(0, fractionOf(range, time))}%` });
  return (
    <section class="timeline" aria-label="Timeline">
      <h2>
        {counted(lanes.length, "host")}
        <span class="count">{formatRange(brushed ?? range)}</span>
        {groups.some(({ length }) => length > 1) && <span class="count key-together">Began together</span>}
        <span class="count hint">Drag to choose a range</span>
      </h2>
      <div ref={scroller} class="timeline-lanes">
        <div class="timeline-hosts">
          {lanes.map((lane) => <a key={lane.host.key} href={only(lane)} tabIndex={-1} title={`Show only ${lane.host.name}`}><bdi>{lane.host.name}</bdi></a>)}
        </div>
        <div ref={tracks} class="timeline-tracks" {...handlers}>
          {ticks.map((tick) => <div key={tick} class="timeline-tick" style={at(tick)} />)}
          {groups.filter(({ length }) => length > 1).map((members) => <div key={keyOf(members.at(-1)!)} class="timeline-together" style={at(timeOf(members.at(-1)!).since)} />)}
          {lanes.map(({ host, incidents }) => (
            <div key={host.key} class="timeline-track">
              {incidents.map((incident) => (
                <a
                  key={incident.id}
                  href={linkTo(showing(incident), address)}
                  class={incident.open ? "open" : ""}
                  style={over(range, timeOf(incident))}
                  title={`${incident.series[0]?.name ?? "Incident"} on ${host.name}, ${formatTime(timeOf(incident).since)}`}
                  aria-current={keyOf(incident) === current}
                  tabIndex={-1}
                  draggable={false}
                />
              ))}
            </div>
          ))}
          {brushed && <div class="brush" style={over(range, brushed)} />}
        </div>
      </div>
      <div class="timeline-axis" style={{ marginLeft: `${tracks.current?.offsetLeft ?? 0}px`, width: `${width}px` }} aria-hidden="true">
        {formatTimeTicks(ticks, step).map((label, i) => <span key={ticks[i]} style={at(ticks[i] ?? 0)}>{label}</span>)}
      </div>
    </section>
  );
}
