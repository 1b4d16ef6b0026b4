import type { JSX } from "preact";
import { healthWords, type Region } from "./api";
import { List } from "./List";
import { route, useLive } from "./live";
import type { Select } from "./selection";

export function Regions({ select }: { select: Select }): JSX.Element {
  const { data, error } = useLive<{ regions: Region[] }>(route(["regions"]));
  const row = ({ namespace, health, state, message, checkpoint, pods, steps }: Region): JSX.Element => (
    <>
      <span class={healthWords[health]}>{state || "Pending"}</span>
      <span class="faint">
        {pods.length} {pods.length === 1 ? "pod" : "pods"}, {checkpoint === "0" ? "no checkpoint yet" : `checkpoint ${checkpoint}`}
      </span>
      <div>
        {steps.map((step) => (
          <button key={step} class="chip" title="Explain this step" onClick={() => select({ namespace, step })}>{step}</button>
        ))}
      </div>
      <p class={health === "HEALTH_OK" ? "faint" : healthWords[health]}>{message}</p>
    </>
  );
  return <List title="Regions" items={data?.regions} error={error} troubled={({ health }) => health !== "HEALTH_OK"} row={row} />;
}
