import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Graph } from "./api";
import { route, useLive } from "./live";
import { Nodes } from "./Nodes";
import { Panel } from "./Panel";
import { Pipelines } from "./Pipelines";
import { Regions } from "./Regions";
import { useSelection } from "./selection";
import { Sources } from "./Sources";
import type { Theme } from "./theme";
import { Workflows } from "./Workflows";

const typingMillis = 200;

/** The view of what is running. */
export function Overview({ theme }: { theme: Theme }): JSX.Element {
  const [selection, select] = useSelection();
  const [typed, setTyped] = useState("");
  const [search, setSearch] = useState("");
  const [expand, setExpand] = useState<string[]>([]);
  const { data: graph, error } = useLive<Graph>(route(["graph"], { search, expand }));
  const searchField = useRef<HTMLInputElement>(null);

  useEffect(() => {
    const timer = setTimeout(() => setSearch(typed), typingMillis);
    return () => clearTimeout(timer);
  }, [typed]);
  useEffect(() => {
    const press = (event: KeyboardEvent): void => {
      if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
        event.preventDefault();
        searchField.current?.focus();
      } else if (event.key === "Escape" && event.target !== searchField.current) {
        select({});
      }
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);

  const toggle = (id: string): void => setExpand(expand.includes(id) ? expand.filter((other) => other !== id) : [...expand, id]);
  return (
    <>
      {error && <p role="alert">{graph ? "This is the last state that was seen" : "Nothing can be shown yet"}: {error}. Trying again…</p>}
      <div class="page">
        <main class={error ? "stale" : ""}>
          <section class="wide" aria-label="Pipelines">
            <h2>
              Pipelines
              <input ref={searchField} type="search" aria-label="Search" placeholder="Search by label or name, such as host=db-1   ( / )" value={typed} onInput={(event) => setTyped(event.currentTarget.value)} />
            </h2>
            {graph?.vertices.length ? <Pipelines graph={graph} selection={selection} select={select} toggle={toggle} collapse={() => setExpand([])} /> : <Nothing loaded={!!graph} search={search} />}
          </section>
          {graph && <Sources graph={graph} select={select} search={setTyped} />}
          {graph && (
            <div class="column">
              <Regions select={select} />
              <Workflows />
              <Nodes />
            </div>
          )}
        </main>
        {(selection.step || selection.source) && <Panel graph={graph} selection={selection} select={select} theme={theme} />}
      </div>
    </>
  );
}

function Nothing({ loaded, search }: { loaded: boolean; search: string }): JSX.Element {
  if (!loaded) return <p class="empty">Loading…</p>;
  if (search) return <p class="empty">Nothing has “{search}” in its name or labels.</p>;
  return <p class="empty">There are no sources or steps yet. Apply a BitflowSource and a BitflowStep, and they appear here.</p>;
}
