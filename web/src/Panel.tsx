import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Graph } from "./api";
import { Chart } from "./chart/Chart";
import { Explanation } from "./Explanation";
import { Log } from "./Log";
import { select, type Selection } from "./subject";
import type { Theme } from "./theme";

interface Props {
  graph: Graph | undefined;
  selection: Selection;
  theme: Theme;
}

/** The side panel: the explanation of a step, a source or the pair, with a pod's log or a source's chart. */
export function Panel({ graph, selection, theme }: Props): JSX.Element {
  const { namespace, step, source, pod } = selection;
  const panel = useRef<HTMLElement>(null);
  const subject = JSON.stringify(selection);
  useFocus(panel, subject);
  const namesHere = (items: { namespace: string; name: string }[] = []): string[] =>
    items.filter((item) => !namespace || item.namespace === namespace).map(({ name }) => name);
  const steps = namesHere(graph?.vertices.filter(({ kind }) => kind === "VERTEX_KIND_STEP"));
  return (
    <aside ref={panel} tabIndex={-1} aria-label="Details">
      <h2>
        {pod ? `Pod ${pod}` : "Details"}
        <button class="toggle" aria-label="Close details" onClick={() => select({})}>✕</button>
      </h2>
      <Name name="Step" value={step} known={steps} change={(step) => select({ namespace, step, source })} />
      <Name name="Source" value={source} known={namesHere(graph?.sources)} change={(source) => select({ namespace, step, source })} />
      <Explanation key={subject} selection={selection}>
        {pod && step && <Log namespace={namespace} step={step} pod={pod} />}
      </Explanation>
      {source && !pod && <Chart namespace={namespace} source={source} theme={theme} />}
    </aside>
  );
}

/** Takes the focus for each new subject, as the panel comes last in the page, and gives it back on closing. */
function useFocus(panel: { current: HTMLElement | null }, subject: string): void {
  const opener = useRef<HTMLElement | null>(null);
  useEffect(() => {
    const focused = document.activeElement;
    panel.current?.scrollTo({ top: 0 });
    if (panel.current?.contains(focused)) return;
    if (focused instanceof HTMLElement && focused !== document.body) opener.current = focused;
    panel.current?.focus({ preventScroll: true });
  }, [subject]);
  useEffect(() => () => opener.current?.focus({ preventScroll: true }), []);
}

function Name({ name, value, known, change }: { name: string; value: string; known: string[]; change: (value: string) => void }): JSX.Element {
  // What is being typed has to outlast each update, which renders the panel again.
  const [typed, setTyped] = useState(value);
  useEffect(() => setTyped(value), [value]);
  return (
    <label class="field">
      {name}
      <input list={name} value={typed} placeholder="none" onInput={(event) => setTyped(event.currentTarget.value)} onChange={(event) => change(event.currentTarget.value.trim())} />
      <datalist id={name}>{known.map((choice) => <option key={choice} value={choice} />)}</datalist>
    </label>
  );
}
