import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Ago } from "./Ago";
import type { ContainerLog } from "./api";
import { route, useLive } from "./live";

export function Log({ namespace, step, pod }: { namespace: string; step: string; pod: string }): JSX.Element {
  const { data, error } = useLive<{ logs: ContainerLog[] }>(route(["steps", step, "pods", pod, "log"], { namespace }));
  return (
    <section aria-label="Log">
      {(error ?? !data?.logs.length) && (
        <>
          <h3>Log</h3>
          <p class="faint">{error ?? (data ? "No container of this pod has started yet." : "Loading…")}</p>
        </>
      )}
      {!error && data?.logs.map((log) => <Run key={`${log.container}/${!log.ended}`} {...log} />)}
    </section>
  );
}

function Run({ container, ended, text, error }: ContainerLog): JSX.Element {
  const lines = useRef<HTMLPreElement>(null);
  // It stays at the end, where a crash is, unless the user has scrolled away.
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) lines.current?.scrollTo({ top: lines.current.scrollHeight });
  }, [text]);
  return (
    <>
      <h3>Log of {container}{ended && <>, which ended <Ago time={ended} /></>}</h3>
      {text ? (
        <pre ref={lines} tabIndex={0} onScroll={({ currentTarget: at }) => (following.current = at.scrollHeight - at.scrollTop - at.clientHeight < 4)}>{text}</pre>
      ) : (
        <p class="faint">{error || "It has printed nothing."}</p>
      )}
    </>
  );
}
