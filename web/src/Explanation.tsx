import type { ComponentChildren, JSX } from "preact";
import type { Explanation as Answer, Check, NearMiss, NodeVerdict, Taker } from "./api";
import { route, useLive } from "./live";
import { Rows } from "./Rows";
import { select, type Selection } from "./subject";

const first = 10;
const maxNodes = "50";

/** Explains a step, a source or the pair. The children follow the summary. */
export function Explanation({ selection, children }: { selection: Selection; children: ComponentChildren }): JSX.Element {
  const { namespace, step, source, pod } = selection;
  const path = step ? route(["steps", step, "explanation"], { namespace, source, maxNodes }) : route(["sources", source, "explanation"], { namespace });
  const { data, error } = useLive<Answer>(path);
  const answer = error ? undefined : data;
  const taker = (taker: Taker): JSX.Element => (
    <li key={taker.step}>
      <button class="link" onClick={() => select({ namespace, source, ...taker })}>{taker.step}</button>
      <span class="faint">in pod {taker.pod}</span>
    </li>
  );
  const nearMiss = (miss: NearMiss): JSX.Element => (
    <li key={`${miss.step}/${miss.source}`}>
      <button class="link" onClick={() => select({ namespace, step: miss.step, source: miss.source })}>{step ? miss.source : miss.step}</button>
      {miss.checks.map(({ field, rule, nearMiss }) => <p key={field}><code>{rule}</code> <span class="waiting">{nearMiss}</span></p>)}
    </li>
  );
  return (
    <>
      <section aria-label="Explanation">
        <p class={`summary ${error ? "failing" : toneOf(answer)}`}>{error ?? answer?.summary ?? "Loading…"}</p>
        {answer?.pod && !pod && <button class="link more" onClick={() => select({ ...selection, pod: answer.pod })}>Show the pod’s log</button>}
        {pod && source && <button class="link more" onClick={() => select({ namespace, source })}>Show the source</button>}
        {answer && !step && <Part title="Taken by" items={answer.takers} row={taker} />}
        {answer && <Part title={step ? "Near misses" : "Nearly taken by"} items={answer.nearMisses} total={answer.nearMissesFound} row={nearMiss} />}
      </section>
      {children}
      {answer && step && (
        <section aria-label="Checks and nodes">
          <Part title="Checks" items={answer.checks} row={checkRow} shown={Infinity} />
          <Part title={answer.pod ? "Nodes" : "Nodes, for one more pod"} items={answer.nodes} total={answer.nodes.length + answer.hiddenNodes} row={nodeRow} />
        </section>
      )}
    </>
  );
}

function toneOf(answer: Answer | undefined): string {
  if (!answer) return "faint";
  if (answer.nodes.some(({ trouble }) => trouble)) return "failing";
  return answer.running ? "ok" : "waiting";
}

interface PartProps<T> {
  title: string;
  items: T[];
  row: (item: T) => JSX.Element;
  total?: number;
  shown?: number;
}

function Part<T>({ title, items, row, total = items.length, shown = first }: PartProps<T>): JSX.Element | null {
  if (items.length === 0) return null;
  return (
    <>
      <h3>{title} {total > shown && <span class="count">{total.toLocaleString("en")}</span>}</h3>
      <Rows items={items} first={shown} total={total} row={row} />
    </>
  );
}

function checkRow({ field, rule, holds, evidence, nearMiss }: Check): JSX.Element {
  return (
    <li key={field}>
      <Mark holds={holds} />
      <code>{rule}</code>
      <p class="faint">{[field, evidence].filter(Boolean).join(": ")}</p>
      {nearMiss && <p class="waiting">Near miss: {nearMiss}</p>}
    </li>
  );
}

function nodeRow({ node, chosen, trouble, rejection, arithmetic }: NodeVerdict): JSX.Element {
  const fault = trouble || rejection;
  return (
    <li key={node}>
      <Mark holds={!fault} />
      <strong>{node}</strong>
      {chosen && fault ? <span class="failing">chosen, but {fault}</span> : <span>{chosen ? "chosen" : fault || "has room"}</span>}
      <p class="faint">{arithmetic}</p>
    </li>
  );
}

function Mark({ holds }: { holds: boolean }): JSX.Element {
  return <span class={holds ? "ok" : "failing"} role="img" aria-label={holds ? "yes" : "no"}>{holds ? "✓" : "✕"}</span>;
}
