import { type JSX, render } from "preact";
import { useEffect } from "preact/hooks";
import { linkTo, navigate, useAddress } from "./address";
import { Incidents } from "./incidents/Incidents";
import { route, useLink, useLive } from "./live";
import { Overview } from "./Overview";
import { useTheme } from "./theme";

const linkWords = { connecting: ["faint", "Connecting"], live: ["ok", "Live"], lost: ["failing", "Disconnected"] };

function App(): JSX.Element {
  const [theme, toggleTheme] = useTheme();
  const view = useView();
  const link = useLink();
  const tab = (name: string, title: string): JSX.Element => <a href={linkTo({ view: name })} aria-current={view === name ? "page" : undefined}>{title}</a>;
  return (
    <>
      <header>
        <h1><img src="icon.svg" alt="" /> Bitflow</h1>
        <nav>{tab("incidents", "Incidents")}{tab("pipelines", "Pipelines")}</nav>
        <span role="status" class={linkWords[link][0]}>● {linkWords[link][1]}</span>
        <button onClick={toggleTheme}>{theme === "dark" ? "Light" : "Dark"} theme</button>
      </header>
      {link === "lost" && <p role="alert">The gateway does not answer, so nothing here is up to date. A proxy in between has to let WebSockets through. Trying again…</p>}
      <div class={link === "lost" ? "stale" : ""}>
        {view === "incidents" && <Incidents theme={theme} />}
        {view === "pipelines" && <Overview theme={theme} />}
      </div>
    </>
  );
}

/** A bare address opens the incidents if there are any. It is then rewritten, so that a first incident does not change the view under the user. */
function useView(): string | undefined {
  const address = useAddress();
  const implied = address.has("incident") ? "incidents" : address.size > 0 ? "pipelines" : undefined;
  const view = ["incidents", "pipelines"].find((name) => name === address.get("view")) ?? implied;
  const { data, error } = useLive<{ incidents: unknown[] }>(view ? undefined : route(["incidents"], { limit: "1" }));
  useEffect(() => {
    if (view && !address.has("view")) navigate({ view }, "replace");
    else if (!view && (data ?? error)) navigate({ view: data?.incidents.length ? "incidents" : "pipelines" }, "replace");
  }, [view, address.has("view"), data, error]);
  return view;
}

render(<App />, document.body);
