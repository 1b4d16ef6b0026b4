import type { JSX } from "preact";
import type { Graph } from "./api";
import type { Select } from "./selection";

interface Props {
  graph: Graph;
  select: Select;
  search: (text: string) => void;
}

export function Sources({ graph, select, search }: Props): JSX.Element {
  const hidden = graph.sourcesFound - graph.sources.length;
  return (
    <section aria-label="Sources">
      <h2>
        Sources <span class="count">{graph.sourcesFound.toLocaleString("en")}</span>
      </h2>
      <ul class="rows">
        {graph.sources.map((source) => (
          <li key={`${source.namespace}/${source.name}`}>
            <button class="link" onClick={() => select({ namespace: source.namespace, source: source.name })}>{source.name}</button>
            <span class="faint">{source.url}</span>
            {!source.ready && <span class="waiting">its pod is away</span>}
            <div>
              {source.displayLabels.map((label) => (
                <button key={label} class="chip" title="Search for this label" onClick={() => search(label)}>{label}</button>
              ))}
            </div>
            {source.validationError && <p class="failing">{source.validationError}</p>}
          </li>
        ))}
      </ul>
      {graph.sourcesFound === 0 && <p class="empty">No sources.</p>}
      {hidden > 0 && <p class="faint">{hidden.toLocaleString("en")} more. Search to find them.</p>}
    </section>
  );
}
