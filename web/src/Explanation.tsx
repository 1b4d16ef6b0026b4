import type { JSX } from "preact";
import { type Explanation as Answer } from "./api";
import { route, useLive } from "./live";
import type { Select, Selection } from "./selection";

const shownNodes = 10;

export function Explanation({ selection, select }: { selection: Selection; select: Select }): JSX.Element {
  const { namespace, step, source } = selection;
  const { data, error } = useLive<Answer>(route(["steps", step, "explanation"], { namespace, source }));
  if (!data || error) return <p class={error ? "failing" : "empty"}>{error ?? "Loading…"}</p>;
  return (
    <section aria-label="Explanation">
      <p class={`summary ${data.running ? "ok" : "waiting"}`}>{data.summary}</p>
      <ul class="rows">
        {data.checks.map((check) => (
          <li key={check.field}>
            <Mark holds={check.holds} />
            <code>{check.rule}</code>
            <p class="faint">{[check.field, check.evidence].filter(Boolean).join(": ")}</p>
            {check.nearMiss && <p class="waiting">Near miss: {check.nearMiss}</p>}
          </li>
        ))}
      </ul>
      {data.nearMisses.length > 0 && <h3>Near misses</h3>}
      <ul class="rows">
        {data.nearMisses.map((miss) => (
          <li key={miss.source}>
            <button class="link" onClick={() => select({ namespace, step, source: miss.source })}>{miss.source}</button>
            <p class="waiting">{miss.check.nearMiss}</p>
          </li>
        ))}
      </ul>
      {data.nodes.length > 0 && <h3>{data.pod ? "Nodes" : "Nodes, for one more pod"}</h3>}
      <ul class="rows">
        {data.nodes.slice(0, shownNodes).map((node) => (
          <li key={node.node}>
            <Mark holds={!node.rejection} />
            <strong>{node.node}</strong>
            <span>{node.chosen ? "chosen" : node.rejection || "has room"}</span>
            <p class="faint">{node.arithmetic}</p>
          </li>
        ))}
      </ul>
      {data.nodes.length > shownNodes && <p class="faint">{data.nodes.length - shownNodes} more, which bitflowctl explain -o json lists.</p>}
    </section>
  );
}

function Mark({ holds }: { holds: boolean }): JSX.Element {
  return <span class={holds ? "ok" : "failing"} role="img" aria-label={holds ? "yes" : "no"}>{holds ? "✓" : "✕"}</span>;
}
