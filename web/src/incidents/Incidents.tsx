import type { JSX } from "preact";
import { route, useLive } from "../live";
import type { Theme } from "../theme";

/** The view of what has happened. */
export function Incidents({ theme }: { theme: Theme }): JSX.Element {
  const { data } = useLive<{ incidents: { id: string; metrics: string[] }[] }>(route(["incidents"]));
  return <ul class={`rows ${theme}`}>{data?.incidents.map(({ id, metrics }) => <li key={id}>{metrics[0]}</li>)}</ul>;
}
