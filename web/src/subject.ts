// What the side panel is about. It has no state of its own: all of it is in the address.
import { navigate } from "./address";
import type { Vertex } from "./api";

/** A step, a source or the pair, and perhaps the step's pod. Empty text is none. */
export interface Selection {
  namespace: string;
  step: string;
  source: string;
  pod: string;
}

const none: Selection = { namespace: "", step: "", source: "", pod: "" };

export function selectionIn(address: URLSearchParams): Selection {
  const read = (key: keyof Selection): string => address.get(key) ?? "";
  return { namespace: read("namespace"), step: read("step"), source: read("source"), pod: read("pod") };
}

export function select(selection: Partial<Selection>): void {
  navigate({ ...none, ...selection });
}

/** Returns what to select for a vertex, if it is about one object. */
export function selectionOf({ kind, namespace, name, step, source, pod }: Vertex): Selection | undefined {
  if (kind === "VERTEX_KIND_STEP") return { ...none, namespace, step: name };
  if (kind === "VERTEX_KIND_SOURCE") return { ...none, namespace, source: name };
  return step || source ? { namespace, step, source, pod } : undefined;
}

/** A link need not name the namespace where only one is served. */
export function isSelected(candidate: Selection, { namespace, step, source, pod }: Selection): boolean {
  const same = pod ? candidate.pod === pod : !candidate.pod && candidate.step === step && candidate.source === source;
  return same && (!namespace || candidate.namespace === namespace);
}
