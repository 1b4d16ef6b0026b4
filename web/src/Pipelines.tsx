import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { type Graph, healthWords, type Vertex } from "./api";
import { type Box, layOut, pathThrough } from "./layout";
import type { Select, Selection } from "./selection";

/** Beyond this many, the layout would take seconds, and nobody could read it. */
const maxCards = 300;

interface Props {
  graph: Graph;
  selection: Selection;
  select: Select;
  /** Expands a vertex, or collapses it. */
  toggle: (id: string) => void;
  collapse: () => void;
}

export function Pipelines(props: Props): JSX.Element {
  const { vertices, edges } = props.graph;
  const all = vertices.flatMap((vertex) => [vertex, ...vertex.members]);
  const shape = JSON.stringify([all.map(({ id }) => id), edges.map(({ from, to }) => [from, to])]);
  const layout = useMemo(() => (all.length > maxCards ? null : layOut(vertices, edges)), [shape]);
  if (!layout) {
    return (
      <p class="empty">
        There are {all.length} things to draw. Search to see some of them.{" "}
        {all.length > vertices.length && <button onClick={props.collapse}>Collapse all</button>}
      </p>
    );
  }

  const severalNamespaces = new Set(vertices.map(({ namespace }) => namespace)).size > 1;
  const boxOf = (vertex: Vertex): Box => layout.boxes.get(vertex.id) as Box;
  // The keyboard goes through them in this order.
  const leftToRight = all.toSorted((a, b) => boxOf(a).x - boxOf(b).x || boxOf(a).y - boxOf(b).y);
  return (
    <div class="scroller">
      <div class="graph" style={{ width: `${layout.width}px`, height: `${layout.height}px` }}>
        <svg width={layout.width} height={layout.height} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto">
            <path d="M0,0 L8,4 L0,8 z" />
          </marker>
          {layout.routes.map((route, i) => {
            const [middle, streams] = [route[route.length >> 1], edges[i]?.streams ?? 0];
            return (
              <g key={i}>
                <path class="edge" d={pathThrough(route)} marker-end="url(#arrow)" />
                {streams > 1 && <text x={middle?.x} y={(middle?.y ?? 0) - 7}>{streams}</text>}
              </g>
            );
          })}
        </svg>
        {leftToRight.map((vertex) => (
          <Card {...props} key={vertex.id} vertex={vertex} box={boxOf(vertex)} prefix={severalNamespaces ? `${vertex.namespace}/` : ""} />
        ))}
      </div>
    </div>
  );
}

/** Returns what the side panel shows of a vertex, if it is about one object. */
function subjectOf({ kind, namespace, name, step, source }: Vertex): Selection | null {
  if (kind === "VERTEX_KIND_STEP") return { namespace, step: name, source: "" };
  if (kind === "VERTEX_KIND_SOURCE") return { namespace, step: "", source: name };
  return step || source ? { namespace, step, source } : null;
}

function Card({ vertex, box, prefix, selection, select, toggle }: Props & { vertex: Vertex; box: Box; prefix: string }): JSX.Element {
  const subject = subjectOf(vertex);
  const expanded = vertex.members.length > 0;
  const expandable = vertex.kind === "VERTEX_KIND_STEP" || vertex.kind === "VERTEX_KIND_SOURCES";
  const selected = subject?.namespace === selection.namespace && subject.step === selection.step && subject.source === selection.source;
  const health = healthWords[vertex.health];
  const { connectivity, region, regionState, message } = vertex;
  const state = [connectivity, regionState, message].filter(Boolean).join(" · ");
  const inFull = [vertex.name, vertex.detail, connectivity && `Connectivity: ${connectivity}`, region && `Region ${region}: ${regionState}`, message];
  return (
    <div
      class={`${expanded ? "frame" : "card"} ${health} ${vertex.kind.includes("SOURCE") ? "source" : ""}`}
      style={{ left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px`, height: `${box.height}px` }}
    >
      <button
        class="subject"
        aria-label={`${vertex.name}, ${health}`}
        aria-current={selected}
        title={inFull.filter(Boolean).join("\n")}
        disabled={!subject && !expandable}
        onClick={() => (subject ? select(subject) : toggle(vertex.id))}
      >
        <strong>{prefix + vertex.name}</strong>
        {!expanded && <small>{vertex.detail}</small>}
        {!expanded && state && <small class="message">{state}</small>}
      </button>
      {expandable && (
        <button class="toggle" aria-label={`Members of ${vertex.name}`} aria-expanded={expanded} onClick={() => toggle(vertex.id)}>
          {expanded ? "−" : "+"}
        </button>
      )}
    </div>
  );
}
