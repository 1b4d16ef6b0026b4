import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { matching } from "./view";

/** The page stays small, however many there are to choose from. */
const listed = 50;

interface Props {
  title: string;
  names: string[];
  chosen: string[];
  most: number;
  label?: (name: string) => string;
  choose: (names: string[]) => void;
}

/** Chooses a few names among many. */
export function Picker({ title, names, chosen, most, label = (name) => name, choose }: Props): JSX.Element {
  const [filter, setFilter] = useState("");
  const found = useMemo(() => matching(names, filter), [names.join(), filter]);
  // What is chosen is always listed, so that it can be taken away without finding it first.
  const shown = [...new Set([...found.slice(0, listed), ...chosen])];
  const full = chosen.length >= most;
  const toggle = (name: string): void => choose(chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name].slice(0, most));
  return (
    <details class="picker">
      <summary>{title} <span class="count">{chosen.length} of {names.length.toLocaleString("en")}</span></summary>
      <input
        type="search"
        aria-label={`Filter ${title.toLowerCase()}`}
        placeholder="Filter by name"
        value={filter}
        onInput={(event) => setFilter(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && found.length > 0 && choose(found.slice(0, most))}
      />
      <div role="group" aria-label={title}>
        {shown.map((name) => (
          <label key={name}>
            <input type="checkbox" checked={chosen.includes(name)} disabled={full && !chosen.includes(name)} onChange={() => toggle(name)} />
            {label(name)}
          </label>
        ))}
      </div>
      {found.length === 0 && <p class="faint">None has “{filter}” in its name.</p>}
      {found.length > listed && <p class="faint">These are the first {listed} of {found.length.toLocaleString("en")}. The filter finds the others.</p>}
      {full && names.length > most && <p class="faint">At most {most} are shown at once.</p>}
    </details>
  );
}
