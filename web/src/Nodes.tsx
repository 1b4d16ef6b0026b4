import type { JSX } from "preact";
import type { NodeBudget, Size } from "./api";
import { route, useLive } from "./live";
import { Rows } from "./Rows";

const maxNodes = 50;

function fullness({ budget, use }: NodeBudget): number {
  return budget ? Math.max(+use.cpuMillis / (+budget.cpuMillis || 1), +use.memoryBytes / (+budget.memoryBytes || 1)) : 0;
}

export function Nodes(): JSX.Element {
  const { data, error } = useLive<{ nodes: NodeBudget[]; hiddenNodes: number }>(route(["nodes"], { limit: String(maxNodes) }));
  const nodes = data?.nodes ?? [];
  const total = nodes.length + (data?.hiddenNodes ?? 0);
  return (
    <section aria-label="Node budgets">
      <h2>Node budgets {data && <span class="count">{total.toLocaleString("en")}</span>}</h2>
      {!data && <p class="empty">{error ?? "Loading…"}</p>}
      {data && error && <p class="faint">{error}</p>}
      {data && nodes.length === 0 && <p class="empty">The cluster has no nodes.</p>}
      <Rows class={error ? "rows stale" : "rows"} items={nodes} first={20} total={total} row={row} />
    </section>
  );
}

function row(node: NodeBudget): JSX.Element {
  return (
    <li key={node.node}>
      <strong>{node.node}</strong>
      <span class="faint">
        {node.containers} {node.budget ? `of ${node.slots} slots` : "containers, no budget"}
      </span>
      {!node.ready && <span class="failing">✕ not Ready</span>}
      {fullness(node) > 1 && <span class="failing">✕ over budget</span>}
      <Use node={node} name="CPU" unit="m" of={(size) => +size.cpuMillis} />
      <Use node={node} name="Memory" unit="Mi" of={(size) => +size.memoryBytes / 2 ** 20} />
    </li>
  );
}

function Use({ node, name, unit, of }: { node: NodeBudget; name: string; unit: string; of: (size: Size) => number }): JSX.Element | null {
  if (!node.budget) return null;
  const [use, budget] = [of(node.use), of(node.budget)];
  return (
    <label class={use > budget ? "use failing" : "use"}>
      {name}
      <progress value={use} max={budget || 1} />
      {`${Math.floor(use)}${unit} of ${Math.floor(budget)}${unit}`}
    </label>
  );
}
