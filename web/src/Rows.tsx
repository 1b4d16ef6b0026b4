import type { JSX } from "preact";
import { useState } from "preact/hooks";

interface Props<T> {
  items: T[];
  /** How many to show at first. */
  first: number;
  /** How many there are, where the gateway has sent only some. */
  total?: number;
  /** Returns an li. */
  row: (item: T) => JSX.Element;
  class?: string;
}

/** A list that starts short, and says what it leaves out. */
export function Rows<T>({ items, first, total = items.length, row, class: kind = "rows" }: Props<T>): JSX.Element {
  const [all, showAll] = useState(false);
  const shown = all ? items : items.slice(0, first);
  return (
    <>
      <ul class={kind}>{shown.map(row)}</ul>
      {items.length > first && (
        <button class="link more" aria-expanded={all} onClick={() => showAll(!all)}>
          {all ? "Show fewer" : `Show ${(items.length - first).toLocaleString("en")} more`}
        </button>
      )}
      {total > items.length && shown.length === items.length && <p class="faint">And {(total - items.length).toLocaleString("en")} more.</p>}
    </>
  );
}
