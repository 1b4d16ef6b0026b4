// What the page shows is kept after the # of its address, so that Back works and any view can be linked to.
import { useEffect, useState } from "preact/hooks";

/** An empty value takes its parameter away. */
export type Parameters = Record<string, string | string[]>;

function current(): URLSearchParams {
  return new URLSearchParams(location.hash.slice(1));
}

export function useAddress(): URLSearchParams {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = (): void => setHash(location.hash);
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return new URLSearchParams(hash.slice(1));
}

/** Returns the href of a view that has only these parameters, or also those of another. */
export function linkTo(parameters: Parameters, others = new URLSearchParams()): string {
  const address = new URLSearchParams(others);
  for (const [key, values] of Object.entries(parameters)) {
    address.delete(key);
    for (const value of [values].flat().filter(Boolean)) address.append(key, value);
  }
  return `#${address.toString()}`;
}

/** Changes some parameters. What happens many times in a row, such as typing, should replace the entry in the browser's history. */
export function navigate(changes: Parameters, how: "assign" | "replace" = "assign"): void {
  location[how](linkTo(changes, current()));
}
