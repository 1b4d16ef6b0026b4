import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Graph, Vertex } from "./api";
import { Card } from "./Card";
import { useWidth } from "./chart/pointer";
import { type Box, cardWidth, layOut, middleOf, pathThrough } from "./layout";
import type { Selection } from "./subject";

/** Beyond this many, the layout would take seconds, and nobody could read it. */
const maxCards = 300;
const usualHeight = 44;

interface Props {
  graph: Graph;
  selection: Selection;
  /** The ids of the vertices that are expanded. */
  open: string[];
  setOpen: (ids: string[]) => void;
}

export function Pipelines(props: Props): JSX.Element {
  const { vertices } = props.graph;
  const all = vertices.flatMap((vertex) => [vertex, ...vertex.members]);
  if (all.length <= maxCards) return <Drawing {...props} all={all} />;
  return (
    <p class="empty">
      There are {all.length} things to draw. Search to see some of them.{" "}
      {all.length > vertices.length && <button onClick={() => props.setOpen([])}>Collapse all</button>}
    </p>
  );
}

function Drawing({ graph: { vertices, edges }, all, selection, open, setOpen }: Props & { all: Vertex[] }): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const room = useWidth(scroller);
  const downwards = room > 0 && room < 2.5 * cardWidth;
  const heights = useHeights(scroller);
  const heightOf = (id: string): number => heights[id] ?? usualHeight;
  const shape = JSON.stringify([all.map(({ id }) => [id, heightOf(id)]), edges.map(({ from, to }) => [from, to]), downwards]);
  const layout = useMemo(() => layOut(vertices, edges, heightOf, downwards), [shape]);

  // A card that opens or closes moves once the gateway has answered, which can take it out of sight and cost it the focus.
  const toggled = useRef<{ id: string; expanded: boolean }>(undefined);
  useLayoutEffect(() => {
    const vertex = vertices.find(({ id }) => id === toggled.current?.id);
    if (!vertex || vertex.members.length > 0 !== toggled.current?.expanded) return;
    toggled.current = undefined;
    requestAnimationFrame(() => {
      const face = faces(scroller.current).find(({ dataset }) => dataset.id === vertex.id);
      face?.scrollIntoView({ block: "nearest", inline: "nearest" });
      if (document.activeElement === document.body) face?.querySelector<HTMLElement>(".toggle")?.focus();
    });
  }, [layout]);
  const toggle = (id: string): void => {
    toggled.current = { id, expanded: !open.includes(id) };
    setOpen(open.includes(id) ? open.filter((other) => other !== id) : [...open, id]);
  };

  const severalNamespaces = new Set(vertices.map(({ namespace }) => namespace)).size > 1;
  const boxOf = (vertex: Vertex): Box => layout.boxes.get(vertex.id) as Box;
  const [along, across] = downwards ? (["y", "x"] as const) : (["x", "y"] as const);
  // The keyboard goes through them in this order.
  const withTheFlow = all.toSorted((a, b) => boxOf(a)[along] - boxOf(b)[along] || boxOf(a)[across] - boxOf(b)[across]);
  return (
    <div ref={scroller} class="scroller">
      <div class="graph" style={{ width: `${layout.width}px`, height: `${layout.height}px` }}>
        <svg width={layout.width} height={layout.height} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto">
            <path d="M0,0 L8,4 L0,8 z" />
          </marker>
          {layout.routes.map((route, i) => {
            const [{ x, y }, streams] = [middleOf(route), edges[i]?.streams ?? 0];
            return (
              <g key={i}>
                <path class="edge" d={pathThrough(route, downwards)} marker-end="url(#arrow)" />
                {streams > 1 && <text x={downwards ? x + 18 : x} y={downwards ? y : y - 7}>{streams}</text>}
              </g>
            );
          })}
        </svg>
        {withTheFlow.map((vertex) => (
          <Card key={vertex.id} vertex={vertex} box={boxOf(vertex)} prefix={severalNamespaces ? `${vertex.namespace}/` : ""} selection={selection} toggle={toggle} />
        ))}
      </div>
    </div>
  );
}

function faces(within: HTMLElement | null): HTMLElement[] {
  return [...(within?.querySelectorAll<HTMLElement>(".face") ?? [])];
}

/** A card is as high as its text, which only the browser can tell. Its width is fixed, so one more pass settles it. */
function useHeights(holder: { current: HTMLElement | null }): Record<string, number> {
  const [heights, setHeights] = useState<Record<string, number>>({});
  useLayoutEffect(() => {
    const measured = faces(holder.current).map((face) => [face.dataset.id ?? "", face.offsetHeight + 2] as const);
    if (measured.some(([id, height]) => heights[id] !== height)) setHeights(Object.fromEntries(measured));
  });
  return heights;
}
