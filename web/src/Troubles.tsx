import type { JSX } from "preact";
import { type Graph, healthMarks, healthWords, type PodTrouble, type Vertex } from "./api";
import { Rows } from "./Rows";
import { select, selectionOf } from "./subject";

const id = "troubles";

export function PodCounts({ counts: { ok, waiting, failing } }: { counts: Graph["pods"] }): JSX.Element | null {
  const total = ok + waiting + failing;
  const count = (pods: number, health: "HEALTH_WAITING" | "HEALTH_FAILING"): JSX.Element | false =>
    pods > 0 && (
      <button class={`chip ${healthWords[health]}`} title="Go to the pods in trouble" onClick={() => document.getElementById(id)?.focus()}>
        <span aria-hidden="true">{healthMarks[health]}</span> {pods.toLocaleString("en")} {healthWords[health]}
      </button>
    );
  if (total === 0) return null;
  return (
    <p class="faint">
      {total.toLocaleString("en")} {total === 1 ? "pod" : "pods"} {count(failing, "HEALTH_FAILING")} {count(waiting, "HEALTH_WAITING")}
    </p>
  );
}

export function Troubles({ troubles }: { troubles: PodTrouble[] }): JSX.Element | null {
  if (troubles.length === 0) return null;
  const severalNamespaces = new Set(troubles.map(({ namespace }) => namespace)).size > 1;
  const row = ({ namespace, step, reason, health, count, pods }: PodTrouble): JSX.Element => (
    <li key={[namespace, step, health, reason].join("/")}>
      <button class="link" onClick={() => select({ namespace, step })}>{severalNamespaces ? `${namespace}/${step}` : step}</button>
      <span class={healthWords[health]}>{count.toLocaleString("en")} {healthWords[health]}: {reason}</span>
      <Pods pods={pods} count={count} />
    </li>
  );
  return (
    <section id={id} tabIndex={-1} aria-label="Pods in trouble">
      <h2>
        Pods in trouble <span class="count">{troubles.reduce((sum, { count }) => sum + count, 0).toLocaleString("en")}</span>
      </h2>
      <Rows items={troubles} first={10} row={row} />
    </section>
  );
}

/** Says a cause once if all the pods share it. */
function Pods({ pods, count }: { pods: Vertex[]; count: number }): JSX.Element {
  const shared = new Set(pods.map(({ message }) => message)).size === 1;
  const row = (pod: Vertex): JSX.Element => (
    <li key={pod.id}>
      <button class="chip" title={`Explain pod ${pod.pod}, and show its log`} onClick={() => select(selectionOf(pod) ?? {})}>{pod.subject || pod.pod}</button>
      {!shared && pod.message}
    </li>
  );
  return (
    <>
      {shared && <p>{pods[0]?.message}</p>}
      <Rows class={shared ? "pods chips" : "pods"} items={pods} first={shared ? Infinity : 3} total={count} row={row} />
    </>
  );
}
