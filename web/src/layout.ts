import dagre from "@dagrejs/dagre";
import type { Edge, Vertex } from "./api";

/** The top left corner, and the size. */
export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  boxes: Map<string, Box>;
  /** The points that each edge passes, in the order of the edges. */
  routes: Point[][];
}

export interface Point {
  x: number;
  y: number;
}

export const cardWidth = 216;
const margin = 16;
const apart = { cards: 18, stages: 48 };

/**
 * Places the vertices from left to right, or downwards. An expanded one is a frame around its members, which keep their order.
 * The heights are those of the cards, and of the frames' titles.
 */
export function layOut(vertices: Vertex[], edges: Edge[], heightOf: (id: string) => number, downwards: boolean): Layout {
  const frames = vertices.filter(({ members }) => members.length > 0);
  // dagre has no padding for a frame: it keeps its border as far from the members as it would an edge, or half a stage.
  const title = Math.max(0, ...frames.map(({ id }) => heightOf(id) + 4));
  const ranksep = downwards ? Math.max(apart.stages, 2 * title) : apart.stages;
  const graph = new dagre.graphlib.Graph({ compound: true });
  graph.setGraph({
    rankdir: downwards ? "TB" : "LR",
    nodesep: apart.cards,
    edgesep: downwards ? apart.cards : Math.max(apart.cards, 2 * title - apart.cards),
    ranksep,
    marginx: margin,
    marginy: margin,
  });
  for (const vertex of vertices) {
    graph.setNode(vertex.id, { width: cardWidth, height: heightOf(vertex.id) });
    for (const member of vertex.members) {
      graph.setNode(member.id, { width: cardWidth, height: heightOf(member.id) });
      graph.setParent(member.id, vertex.id);
    }
  }
  for (const edge of edges) graph.setEdge(edge.from, edge.to, {});
  dagre.layout(graph);

  const layout: Layout = { width: 0, height: 0, boxes: new Map(), routes: [] };
  for (const id of graph.nodes()) {
    const { x, y, width, height } = graph.node(id) as Box;
    layout.boxes.set(id, { x: x - width / 2, y: y - height / 2, width, height });
    layout.width = Math.max(layout.width, x + width / 2 + margin);
    layout.height = Math.max(layout.height, y + height / 2 + margin);
  }
  for (const { members } of frames) restack(members.map(({ id }) => layout.boxes.get(id) as Box), downwards);
  layout.routes = edges.map(({ from, to }) => {
    const [start, end] = [layout.boxes.get(from), layout.boxes.get(to)] as [Box, Box];
    // Only the points beside other stages' cards are kept. Those near the ends may lead to where a member was.
    const near = 1.5 * ranksep;
    const between = (graph.edge(from, to) as { points: Point[] }).points.filter(({ x, y }) =>
      downwards ? y > start.y + start.height + near && y < end.y - near : x > start.x + start.width + near && x < end.x - near,
    );
    return downwards
      ? [{ x: start.x + start.width / 2, y: start.y + start.height }, ...between, { x: end.x + end.width / 2, y: end.y - 2 }]
      : [{ x: start.x + start.width, y: start.y + start.height / 2 }, ...between, { x: end.x - 2, y: end.y + end.height / 2 }];
  });
  return layout;
}

/** Puts the members that share a stage into the given order, which has those in trouble first. dagre minds only the crossings. */
function restack(members: Box[], downwards: boolean): void {
  const [place, size] = downwards ? (["x", "width"] as const) : (["y", "height"] as const);
  const stageOf = ({ x, y, height }: Box): number => (downwards ? y + height / 2 : x);
  for (const stage of new Set(members.map(stageOf))) {
    const boxes = members.filter((box) => stageOf(box) === stage);
    let next = Math.min(...boxes.map((box) => box[place]));
    for (const box of boxes) {
      box[place] = next;
      next += box[size] + apart.cards;
    }
  }
}

/** Returns an SVG path that runs with the layout at each point. */
export function pathThrough(points: Point[], downwards: boolean): string {
  const parts = points.map(({ x, y }, i) => {
    const last = points[i - 1];
    if (!last) return `M${x},${y}`;
    const middle = { x: (last.x + x) / 2, y: (last.y + y) / 2 };
    return downwards ? `C${last.x},${middle.y} ${x},${middle.y} ${x},${y}` : `C${middle.x},${last.y} ${middle.x},${y} ${x},${y}`;
  });
  return parts.join(" ");
}

/** Returns a point of that path, for its label. */
export function middleOf(points: Point[]): Point {
  const [before, after] = [points[(points.length - 1) >> 1], points[points.length >> 1]] as [Point, Point];
  return { x: (before.x + after.x) / 2, y: (before.y + after.y) / 2 };
}
