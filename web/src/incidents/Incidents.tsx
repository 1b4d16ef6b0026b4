import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { linkTo, navigate, useAddress } from "../address";
import { route, useLive } from "../live";
import type { Theme } from "../theme";
import type { IncidentList } from "./api";
import { group, keyOf, tagsOf } from "./arrange";
import { Detail, SourceLink } from "./Detail";
import { type Filter, filterIn, listing, rangeOf, showing } from "./filter";
import { Filters } from "./Filters";
import { Rows } from "./Rows";
import { Timeline } from "./Timeline";

const pageSize = 100;

/** The view of what has happened. */
export function Incidents({ theme }: { theme: Theme }): JSX.Element {
  const address = useAddress();
  const filter = filterIn(address);
  const { list, fresh, error } = useList(filter);
  const incidents = list?.incidents ?? [];
  const groups = useMemo(() => group(incidents), [list]);
  const id = address.get("incident") ?? "";
  const namespace = address.get("namespace") ?? "";

  // The newest goes into the address, so that a still newer one does not take its place while it is being read.
  const newest = fresh && !id ? groups[0]?.[0] : undefined;
  useEffect(() => newest && navigate(showing(newest), "replace"), [newest]);

  if (list && !list.enabled) return <HistoryOff address={address} />;
  const filtered = !!(filter.since || filter.until || filter.tags.length || filter.ofSource || filter.pages.length);
  const range = list && rangeOf(filter, list, Date.now());
  const current = keyOf(incidents.find((incident) => incident.id === id && !namespace) ?? { namespace, id });
  return (
    <>
      {list?.warning && <p class="incident-warning" role="note">{list.warning}</p>}
      {error && <p role="alert">{list ? "The list may be out of date" : "Incidents cannot be listed"}: {error}</p>}
      <main class="incidents">
        <section class="incident-list" aria-label="Incidents" aria-busy={!fresh}>
          <h2>Incidents {incidents.length > 0 && <span class="count">{countOf(filter, list)}</span>}</h2>
          <Filters filter={filter} range={range} known={[...new Set(incidents.flatMap(tagsOf))].sort()} />
          <Rows groups={groups} current={current} address={address} />
          {fresh && id && incidents.length === 0 && <p class="empty">{filtered ? "None match these filters." : "None are kept."}</p>}
          <Pages pages={filter.pages} next={list?.nextPageToken ?? ""} />
        </section>
        {range && incidents.length > 0 && <Timeline incidents={incidents} groups={groups} range={range} current={current} address={address} />}
        {id ? (
          <Detail namespace={namespace} id={id} groups={groups} address={address} theme={theme} />
        ) : (
          <section class="incident">{fresh && incidents.length === 0 ? <Nothing filtered={filtered} /> : error ? <Reset /> : <p class="empty">Loading…</p>}</section>
        )}
      </main>
    </>
  );
}

/** While another filter's reply is on its way, the list is the last one, and not fresh. */
function useList({ since, until, tags, ofSource, pages }: Filter): { list?: IncidentList; fresh: boolean; error?: string } {
  const path = route(["incidents"], { since, until, tag: tags, source: ofSource, limit: String(pageSize), pageToken: pages.at(-1) ?? "" });
  const { data: list, error } = useLive<IncidentList>(path);
  const listBefore = useMemo(() => list, [path]);
  return { list, fresh: list !== listBefore, error };
}

function countOf({ pages }: Filter, list: IncidentList | undefined): string {
  const [before, count] = [pages.length * pageSize, list?.incidents.length ?? 0];
  return before > 0 || list?.nextPageToken ? `${before + 1} to ${before + count}` : String(count);
}

function Pages({ pages, next }: { pages: string[]; next: string }): JSX.Element | null {
  if (pages.length === 0 && !next) return null;
  return (
    <div class="incident-pages">
      <button disabled={pages.length === 0} onClick={() => navigate(listing({ page: pages.slice(0, -1) }))}>Newer page</button>
      <button disabled={!next} onClick={() => navigate(listing({ page: [...pages, next] }))}>Older page</button>
    </div>
  );
}

function Nothing({ filtered }: { filtered: boolean }): JSX.Element {
  return filtered ? (
    <div class="incident-nothing">
      <h2>No incident matches these filters</h2>
      <p class="faint">A time range goes by the times of the samples, so the incidents of a replayed file are as old as the file.</p>
      <Reset />
    </div>
  ) : (
    <div class="incident-nothing">
      <h2>No incidents yet</h2>
      <p class="faint">One appears here as soon as a <code>detect</code> step finds series outside their expected ranges. It first has to learn what is normal for them.</p>
      <p><a href={linkTo({ view: "pipelines" })}>See what is running</a></p>
    </div>
  );
}

function Reset(): JSX.Element {
  return <p><a href={linkTo({ view: "incidents" })}>Show the newest incidents</a></p>;
}

function HistoryOff({ address }: { address: URLSearchParams }): JSX.Element {
  return (
    <main class="incidents">
      <section class="incident alone">
        <div class="incident-nothing">
          <h2>The history is off</h2>
          <p class="faint">This installation keeps no incidents. To keep them from now on, set the Helm chart's value <code>history.enabled=true</code>.</p>
          {address.has("source") ? <SourceLink address={address} /> : <p><a href={linkTo({ view: "pipelines" })}>See what is running</a></p>}
        </div>
      </section>
    </main>
  );
}
