import type { ComponentChildren, JSX } from "preact";
import { type Health, healthWords } from "./api";
import { Rows } from "./Rows";

interface Named {
  namespace: string;
  name: string;
  kind?: string;
}

interface Props<T> {
  title: string;
  items: T[] | undefined;
  error: string | undefined;
  health: (item: T) => Health;
  /** What follows an item's name. */
  row: (item: T) => ComponentChildren;
}

/** A section for something that not everyone uses: it is left out while there is none. Those in trouble come first. */
export function List<T extends Named>({ title, items = [], error, health, row }: Props<T>): JSX.Element | null {
  if (items.length === 0 && !error) return null;
  const severalNamespaces = new Set(items.map(({ namespace }) => namespace)).size > 1;
  const severity = (item: T): number => Object.keys(healthWords).indexOf(health(item));
  const failing = items.filter((item) => health(item) === "HEALTH_FAILING").length;
  return (
    <section aria-label={title}>
      <h2>
        {title} {items.length > 0 && <span class="count">{items.length}</span>} {failing > 0 && <span class="failing">✕ {failing} failing</span>}
      </h2>
      {error && <p class="faint">{error}</p>}
      <Rows
        class={error ? "rows stale" : "rows"}
        items={items.toSorted((a, b) => severity(b) - severity(a))}
        first={20}
        row={(item) => (
          <li key={`${item.kind}/${item.namespace}/${item.name}`}>
            <strong>{severalNamespaces ? `${item.namespace}/${item.name}` : item.name}</strong>
            {row(item)}
          </li>
        )}
      />
    </section>
  );
}
