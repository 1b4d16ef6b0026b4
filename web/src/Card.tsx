import type { JSX } from "preact";
import { healthMarks, healthWords, type Vertex } from "./api";
import { type Box, cardWidth } from "./layout";
import { isSelected, select, type Selection, selectionOf } from "./subject";

interface Props {
  vertex: Vertex;
  box: Box;
  /** What goes before the name of a step or a set. */
  prefix: string;
  selection: Selection;
  /** Expands a vertex, or collapses it. */
  toggle: (id: string) => void;
}

/** A vertex of the graph: a card, or a frame for its members. */
export function Card({ vertex, box, prefix, selection, toggle }: Props): JSX.Element {
  const { id, kind, connectivity, region, regionState, message } = vertex;
  const own = selectionOf(vertex);
  const expanded = vertex.members.length > 0;
  const expandable = kind === "VERTEX_KIND_STEP" || kind === "VERTEX_KIND_SOURCES";
  const [health, mark] = [healthWords[vertex.health], healthMarks[vertex.health]];
  // A pod goes by what it is for, as its own name is a hash.
  const title = vertex.subject || vertex.name;
  const detail = title === vertex.name ? vertex.detail : `${vertex.name} ${vertex.detail.replace(`${title} `, "")}`;
  const state = [connectivity, regionState].filter(Boolean).join(" · ");
  const inFull = [title, detail, connectivity && `Connectivity: ${connectivity}`, region && `Region ${region}: ${regionState}`, message];
  return (
    <div
      class={`${expanded ? "frame" : "card"} ${health} ${kind.includes("SOURCE") ? "source" : ""}`}
      style={{ left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px`, height: `${box.height}px` }}
    >
      <div class="face" data-id={id} style={expanded ? { width: `${cardWidth + 32}px` } : undefined}>
        <button
          class="subject"
          aria-label={`${vertex.subject ? `${vertex.step} for ${title}` : title}, ${health}`}
          aria-current={!!own && isSelected(own, selection)}
          title={inFull.filter(Boolean).join("\n")}
          disabled={!own && !expandable}
          onClick={() => (own ? select(own) : toggle(id))}
        >
          <strong>
            {mark && <span class="mark">{mark}</span>}
            {expandable ? prefix + title : title}
          </strong>
          {!expanded && <small class={vertex.pod ? "" : "clipped"}>{detail}</small>}
          {!expanded && state && <small>{state}</small>}
          {!expanded && message && <small class="message clipped">{message}</small>}
        </button>
        {expandable && (
          <button class="toggle" aria-label={`Members of ${vertex.name}`} aria-expanded={expanded} onClick={() => toggle(id)}>
            {expanded ? "−" : "+"}
          </button>
        )}
      </div>
    </div>
  );
}
