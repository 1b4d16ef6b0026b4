import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { linkTo, navigate } from "../address";
import { formatDuration, formatTime } from "../chart/time";
import { route, useLive } from "../live";
import type { Theme } from "../theme";
import type { Incident } from "./api";
import { hostOf, keyOf, tagsOf, timeOf } from "./arrange";
import { Courses } from "./Courses";
import { filterIn, showing, withTag } from "./filter";
import { Silencers } from "./Silencers";

const namedHosts = 8;

interface Props {
  namespace: string;
  id: string;
  /** Those that are listed. This one need not be among them. */
  groups: Incident[][];
  address: URLSearchParams;
  theme: Theme;
}

/** One incident: what went wrong and where, and what it looked like. */
export function Detail({ namespace, id, groups, address, theme }: Props): JSX.Element {
  const { data: reply, error } = useLive<{ incident: Incident }>(route(["incidents", id], { namespace }));
  const section = useRef<HTMLElement>(null);
  // On a phone the list is below, and a tap on it would seem to do nothing.
  useEffect(() => {
    if (section.current && section.current.getBoundingClientRect().top < 0) scrollTo({ top: 0 });
  }, [namespace, id]);

  const isThis = (other: Incident): boolean => other.id === id && (!namespace || other.namespace === namespace);
  const all = groups.flat();
  const place = all.findIndex(isThis);
  const whole = reply && isThis(reply.incident) ? reply.incident : undefined;
  const incident = whole ?? all[place];
  const neighbour = (name: string, other: Incident | undefined): JSX.Element => (
    <button disabled={!other} onClick={() => navigate(showing(other))}>{name}</button>
  );
  return (
    <section ref={section} class="incident" aria-label="Incident">
      {incident ? (
        <>
          <div class="incident-head">
            <h2>{incident.series[0]?.name ?? "Incident"} <span class="faint">on</span> {hostOf(incident).name}</h2>
            <span class={incident.open ? "incident-state open" : "incident-state"}>{incident.open ? "Open" : "Closed"}</span>
            <div>
              <button class="to-list" onClick={() => section.current?.previousElementSibling?.scrollIntoView()}>All incidents</button>
              {neighbour("Newer", all[place - 1])}
              {neighbour("Older", place < 0 ? undefined : all[place + 1])}
            </div>
          </div>
          <p class="incident-sentence">{incident.series[0]?.description}</p>
          <Facts incident={incident} others={groups.find((members) => members.some(isThis))?.filter((other) => !isThis(other)) ?? []} address={address} />
          {error && <p class="waiting">{whole ? "This may be out of date" : "Its charts cannot be shown"}: {error}</p>}
          {whole ? <Courses key={id} incident={whole} address={address} theme={theme} /> : !error && <p class="empty incident-loading">Loading…</p>}
          <Silencers incident={incident} />
        </>
      ) : error ? (
        <div class="incident-nothing">
          <h2>This incident cannot be shown</h2>
          <p>{error}</p>
          <p class="faint">An incident that has only just opened appears here by itself. An old one is removed once the history has kept it for its set time, or runs out of room.</p>
          <SourceLink address={address} />
        </div>
      ) : (
        <p class="empty">Loading…</p>
      )}
    </section>
  );
}

function Facts({ incident, others, address }: { incident: Incident; others: Incident[]; address: URLSearchParams }): JSX.Element {
  const { namespace, source, open } = incident;
  const { since, until } = timeOf(incident);
  const age = Date.now() - since;
  const tags = tagsOf(incident);
  const narrow = (tag: string): void => navigate({ tag: withTag(filterIn(address).tags, tag), page: "" });
  return (
    <dl class="incident-facts">
      <div><dt>Start</dt><dd title={age > 0 ? `${formatDuration(age)} ago` : undefined}>{formatTime(since)}</dd></div>
      <div><dt>Duration</dt><dd>{formatDuration(until - since)}{open && " so far"}</dd></div>
      <div><dt>Source</dt><dd><a href={linkTo({ view: "pipelines", namespace, source })}>{source}</a></dd></div>
      {tags.length > 0 && (
        <div><dt>Labels</dt><dd>{tags.map((tag) => <button key={tag} class="chip" title="List the incidents with this label" onClick={() => narrow(tag)}>{tag}</button>)}</dd></div>
      )}
      {others.length > 0 && (
        <div>
          <dt>Began together with</dt>
          <dd>
            {others.slice(0, namedHosts).map((other) => <a key={keyOf(other)} href={linkTo(showing(other), address)}>{hostOf(other).name}</a>)}
            {others.length > namedHosts && `and ${others.length - namedHosts} more`}
          </dd>
        </div>
      )}
    </dl>
  );
}

/** Leads to the source that an alert's link names, for when its incident cannot be shown. */
export function SourceLink({ address }: { address: URLSearchParams }): JSX.Element | null {
  const [namespace, source] = [address.get("namespace") ?? "", address.get("source")];
  return source ? <p><a href={linkTo({ view: "pipelines", namespace, source })}>See what the source {source} sends now</a></p> : null;
}
