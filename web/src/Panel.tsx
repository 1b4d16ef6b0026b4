import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Graph } from "./api";
import { Chart } from "./chart/Chart";
import { Explanation } from "./Explanation";
import type { Select, Selection } from "./selection";
import type { Theme } from "./theme";

interface Props {
  graph: Graph | undefined;
  selection: Selection;
  select: Select;
  theme: Theme;
}

/** The side panel: a source's chart, and the explanation of a step or of any pair. */
export function Panel({ graph, selection, select, theme }: Props): JSX.Element {
  const { namespace, step, source } = selection;
  const namesHere = (items: { namespace: string; name: string }[] = []): string[] =>
    items.filter((item) => item.namespace === namespace).map(({ name }) => name);
  const steps = namesHere(graph?.vertices.filter(({ kind }) => kind === "VERTEX_KIND_STEP"));
  return (
    <aside aria-label="Details">
      <h2>
        Details
        <button class="toggle" aria-label="Close details" onClick={() => select({})}>✕</button>
      </h2>
      <Name name="Step" value={step} known={steps} change={(step) => select({ namespace, step, source })} />
      <Name name="Source" value={source} known={namesHere(graph?.sources)} change={(source) => select({ namespace, step, source })} />
      {source && <Chart key={`${namespace}/${source}`} namespace={namespace} source={source} theme={theme} />}
      {step ? (
        <Explanation key={JSON.stringify(selection)} selection={selection} select={select} />
      ) : (
        <p class="empty">Name a step to see why it takes this source, or does not.</p>
      )}
    </aside>
  );
}

function Name({ name, value, known, change }: { name: string; value: string; known: string[]; change: (value: string) => void }): JSX.Element {
  // What is being typed has to outlast each poll, which renders the panel again.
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
