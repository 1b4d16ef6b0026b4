import { Fragment, type JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { linkTo } from "../address";
import { counted } from "../chart/numbers";
import { formatClock, formatDate, formatDuration, formatZone } from "../chart/time";
import type { Incident, IncidentSeries } from "./api";
import { countHosts, directionOf, hostOf, keyOf, timeOf } from "./arrange";
import { showing } from "./filter";
import { reveal } from "./reveal";

interface Props {
  groups: Incident[][];
  /** The key of the incident that is shown. */
  current: string;
  address: URLSearchParams;
}

/** The list of incidents. It is one stop for Tab, and the arrow keys go through it. */
export function Rows({ groups, current, address }: Props): JSX.Element {
  const list = useRef<HTMLUListElement>(null);
  useEffect(() => reveal(list.current), [current, groups.length > 0]);
  const all = groups.flat();
  const stop = all.find((incident) => keyOf(incident) === current) ?? all[0];
  const severalNamespaces = all.some(({ namespace }) => namespace !== stop?.namespace);

  const press = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const links = [...(list.current?.querySelectorAll("a") ?? [])];
    const next = links[links.indexOf(event.target as HTMLAnchorElement) + step];
    next?.focus();
    if (next) location.replace(next.href);
  };
  const row = (incident: Incident): JSX.Element => {
    const { since, until } = timeOf(incident);
    const [first] = incident.series;
    return (
      <li key={keyOf(incident)}>
        <a href={linkTo(showing(incident), address)} aria-current={keyOf(incident) === current} tabIndex={incident === stop ? 0 : -1}>
          <strong>{severalNamespaces ? hostOf(incident).key : hostOf(incident).name}</strong>
          <time>{formatClock(since)}</time>
          <span>
            {first && <Direction series={first} />} {first?.name} {incident.seriesCount > 1 && <span class="faint">and {incident.seriesCount - 1} more</span>}
          </span>
          {incident.open ? <span class="incident-state open">Open</span> : <span class="faint">{formatDuration(until - since)}</span>}
        </a>
      </li>
    );
  };
  const dayOf = (members: Incident[] | undefined): string | undefined => {
    const start = members?.[0] && timeOf(members[0]).since;
    return start === undefined ? undefined : `${new Date(start).toLocaleDateString("en", { weekday: "long" })}, ${formatDate(start)} (${formatZone(start)})`;
  };
  return (
    <ul ref={list} class="incident-rows" onKeyDown={press}>
      {groups.map((members, i) => (
        <Fragment key={keyOf(members.at(-1)!)}>
          {dayOf(members) !== dayOf(groups[i - 1]) && <li class="incident-day" role="presentation">{dayOf(members)}</li>}
          {members.length === 1 ? members.map(row) : (
            <li class="incident-group">
              <p>Began together on {counted(countHosts(members), "host")}</p>
              <ul>{members.map(row)}</ul>
            </li>
          )}
        </Fragment>
      ))}
    </ul>
  );
}

export function Direction({ series }: { series: IncidentSeries }): JSX.Element {
  const direction = directionOf(series);
  const words = direction ? `${direction} its expected range` : "did not move as usual";
  return <span class="direction" role="img" aria-label={words} title={words}>{direction ? { above: "▲", below: "▼" }[direction] : "◆"}</span>;
}
