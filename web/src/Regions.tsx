import type { JSX } from "preact";
import { Ago } from "./Ago";
import { healthWords, type Region } from "./api";
import { List } from "./List";
import { route, useLive } from "./live";
import { select } from "./subject";

export function Regions(): JSX.Element {
  const { data, error } = useLive<{ regions: Region[] }>(route(["regions"]));
  return <List title="Regions" items={data?.regions} error={error} health={({ health }) => health} row={row} />;
}

function row({ namespace, health, state, message, checkpoint, pods, steps, lastReset }: Region): JSX.Element {
  return (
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
      {lastReset && (
        <p>
          Last reset <Ago time={lastReset.time} />, to checkpoint {lastReset.checkpoint}: {lastReset.cause}
          {lastReset.number !== "1" && <span class="faint"> ({lastReset.number} resets so far)</span>}
        </p>
      )}
    </>
  );
}
