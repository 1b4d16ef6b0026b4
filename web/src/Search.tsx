import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { navigate } from "./address";

const typingMillis = 200;

/** Takes the search that is in the address, and puts there what is typed. */
export function Search({ search }: { search: string }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState(search);
  // The address lags behind the keys, so its echo of the field must not overwrite that.
  const agreed = useRef(search);
  useEffect(() => {
    if (search !== agreed.current) setTyped((agreed.current = search));
  }, [search]);
  useEffect(() => {
    if (typed === agreed.current) return;
    const timer = setTimeout(() => navigate({ search: (agreed.current = typed) }, "replace"), typingMillis);
    return () => clearTimeout(timer);
  }, [typed]);

  useEffect(() => {
    const press = (event: KeyboardEvent): void => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      field.current?.focus();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
  return (
    <input ref={field} type="search" aria-label="Search" placeholder="Search: a name, a pod or host=db-1   ( / )" value={typed} onInput={(event) => setTyped(event.currentTarget.value)} />
  );
}
