import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { navigate, useAddress } from "./address";
import type { Graph } from "./api";
import { Databases } from "./Databases";
import { route, useLive } from "./live";
import { Nodes } from "./Nodes";
import { Panel } from "./Panel";
import { Pipelines } from "./Pipelines";
import { Regions } from "./Regions";
import { Search } from "./Search";
import { select, selectionIn } from "./subject";
import { Sources } from "./Sources";
import type { Theme } from "./theme";
import { PodCounts, Troubles } from "./Troubles";
import { Workflows } from "./Workflows";

/** With as many sets of sources, this is about all that can be laid out at once. */
const maxSteps = 100;

/** The view of what is running. The search, the open cards and the selection are all in the address. */
export function Overview({ theme }: { theme: Theme }): JSX.Element {
  const address = useAddress();
  const [search, open, selection] = [address.get("search") ?? "", address.getAll("open"), selectionIn(address)];
  const { data: graph, error } = useLive<Graph>(route(["graph"], { search, expand: open, maxSteps: String(maxSteps) }));

  useEffect(() => {
    const press = ({ key, target }: KeyboardEvent): void => {
      // There it clears the field.
      if (key === "Escape" && !(target instanceof HTMLInputElement && target.type === "search")) select({});
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);

  return (
    <>
      {error && <p role="alert">{graph ? "This is the last state that was seen" : "Nothing can be shown yet"}: {error}. Trying again…</p>}
      <div class="page">
        <main class={error ? "stale" : ""}>
          <section class="wide" aria-label="Pipelines">
            <div class="heading">
              <h2>Pipelines</h2>
              {graph && <PodCounts counts={graph.pods} />}
              <Search search={search} />
            </div>
            {graph && <LeftOut graph={graph} />}
            {graph?.vertices.length ? (
              <Pipelines graph={graph} selection={selection} open={open} setOpen={(open) => navigate({ open }, "replace")} />
            ) : (
              <Nothing loaded={!!graph} search={search} />
            )}
          </section>
          {graph && (
            <>
              <div class="column">
                <Troubles troubles={graph.troubles} />
                <Sources graph={graph} />
              </div>
              <div class="column">
                <Regions />
                <Databases />
                <Workflows />
                <Nodes />
              </div>
            </>
          )}
        </main>
        {(selection.step || selection.source) && <Panel graph={graph} selection={selection} theme={theme} />}
      </div>
    </>
  );
}

function LeftOut({ graph: { hiddenSteps, hiddenSources } }: { graph: Graph }): JSX.Element | null {
  const more = (count: number, noun: string): string[] => (count > 0 ? [`${count.toLocaleString("en")} more ${noun}${count > 1 ? "s" : ""}`] : []);
  const parts = [...more(hiddenSteps, "step"), ...more(hiddenSources, "source")];
  if (parts.length === 0) return null;
  return <p class="faint">Not drawn: {parts.join(" and ")}. Those in trouble are drawn first. Search to find the others.</p>;
}

function Nothing({ loaded, search }: { loaded: boolean; search: string }): JSX.Element {
  if (!loaded) return <p class="empty">Loading…</p>;
  if (!search) return <p class="empty">There are no sources or steps yet. Apply a BitflowSource and a BitflowStep, and they appear here.</p>;
  return <p class="empty">No source, step or pod fits “{search}”.{search.includes("=") && " A label has to fit as a whole, or with a *, as in host=db-*."}</p>;
}
