import type { JSX } from "preact";
import { navigate } from "./address";
import type { Graph } from "./api";
import { select } from "./subject";

export function Sources({ graph }: { graph: Graph }): JSX.Element {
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
                <button key={label} class="chip" title="Search for this label" onClick={() => navigate({ search: label })}>{label}</button>
              ))}
            </div>
            {source.validationError && <p class="failing">{source.validationError}</p>}
          </li>
        ))}
      </ul>
      {graph.sourcesFound === 0 && <p class="empty">There are none to show.</p>}
      {hidden > 0 && <p class="faint">{hidden.toLocaleString("en")} more. Search to find them.</p>}
    </section>
  );
}
