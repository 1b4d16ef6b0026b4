import { useEffect, useState } from "preact/hooks";
import { navigate } from "./address";

/** What the side panel is about: a step, a source, or the pair. Empty text is none. */
export interface Selection {
  namespace: string;
  step: string;
  source: string;
}

export type Select = (selection: Partial<Selection>) => void;

function read(): Selection {
  const hash = new URLSearchParams(location.hash.slice(1));
  return { namespace: hash.get("namespace") ?? "", step: hash.get("step") ?? "", source: hash.get("source") ?? "" };
}

/** The selection is kept in the address, so that Back works and a view can be linked to. */
export function useSelection(): [Selection, Select] {
  const [selection, setSelection] = useState(read);
  useEffect(() => addEventListener("hashchange", () => setSelection(read())), []);
  const select: Select = (next) => {
    navigate({ namespace: "", step: "", source: "", ...next });
  };
  return [selection, select];
}
