import type { ComponentChildren, JSX } from "preact";

const shown = 20;

interface Props<T> {
  title: string;
  items: T[] | undefined;
  error: string | undefined;
  troubled: (item: T) => boolean;
  /** What follows an item's name. */
  row: (item: T) => ComponentChildren;
}

/** A section for something that not everyone uses: it is left out while there is none. Those in trouble come first. */
export function List<T extends { namespace: string; name: string }>({ title, items = [], error, troubled, row }: Props<T>): JSX.Element | null {
  if (items.length === 0 && !error) return null;
  const severalNamespaces = new Set(items.map(({ namespace }) => namespace)).size > 1;
  const first = items.toSorted((a, b) => Number(troubled(b)) - Number(troubled(a))).slice(0, shown);
  return (
    <section aria-label={title}>
      <h2>{title} {items.length > 0 && <span class="count">{items.length}</span>}</h2>
      {error && <p class="faint">{error}</p>}
      <ul class={error ? "rows stale" : "rows"}>
        {first.map((item) => (
          <li key={`${item.namespace}/${item.name}`}>
            <strong>{severalNamespaces ? `${item.namespace}/${item.name}` : item.name}</strong>
            {row(item)}
          </li>
        ))}
      </ul>
      {items.length > shown && <p class="faint">{items.length - shown} more, which bitflowctl lists.</p>}
    </section>
  );
}
