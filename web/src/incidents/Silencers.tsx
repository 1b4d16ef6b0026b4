import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Incident, Silencer } from "./api";
import { shellWords } from "./quote";

export function Silencers({ incident: { silencers, step } }: { incident: Incident }): JSX.Element | null {
  if (silencers.length === 0) return null;
  return (
    <section class="silencers" aria-label="Flags that would have kept it quiet">
      <h3>Not worth a page?</h3>
      <p class="faint">{silencers.length > 1 ? "Any one of these lines" : "This line"}, added to the arguments of the step {step}, would have kept it quiet.</p>
      <ul class="rows">{silencers.map((silencer) => <Flags key={shellWords(silencer.args)} silencer={silencer} />)}</ul>
    </section>
  );
}

function Flags({ silencer: { args, effect } }: { silencer: Silencer }): JSX.Element {
  const code = useRef<HTMLElement>(null);
  const [label, setLabel] = useState("Copy");
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(shellWords(args));
      setLabel("Copied");
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setLabel("Selected");
    }
  };
  return (
    <li>
      <code ref={code}>{args.flatMap((arg, i) => [i > 0 && " ", <span key={i}>{shellWords([arg])}</span>])}</code>
      <button aria-live="polite" onClick={() => void copy()} onBlur={() => setLabel("Copy")}>{label}</button>
      <p class="faint">{effect}</p>
    </li>
  );
}
