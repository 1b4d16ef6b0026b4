import type { JSX } from "preact";
import { type Flow, healthWords, type StoredFunction, type Workflow } from "./api";
import { List } from "./List";
import { route, useLive } from "./live";

const shownFlows = 12;

export function Workflows(): JSX.Element {
  const { data, error } = useLive<{ enabled: boolean; workflows: Workflow[] }>(route(["workflows"]));
  return (
    <>
      <List title="Workflows" items={data?.workflows} error={error} health={({ health }) => health} row={workflowRow} />
      {data?.enabled && <Functions />}
    </>
  );
}

function workflowRow({ health, reason, message, flows, replicas, pods }: Workflow): JSX.Element {
  return (
    <>
      <span class={healthWords[health]}>{reason}</span>
      <span class="faint">{pods.filter((pod) => pod.ready).length} of {replicas} pods ready</span>
      {health !== "HEALTH_OK" && <p class={healthWords[health]}>{message}</p>}
      {flows.slice(0, shownFlows).map((flow, i) => (
        <p key={i}>{flow.name} <span class="faint">calls {flow.function}</span> {onwards(flow)}</p>
      ))}
      {flows.length > shownFlows && <p class="faint">{flows.length - shownFlows} more flows.</p>}
    </>
  );
}

/** A switch picks among its branches, and then all outputs run. */
function onwards({ branches, outputs }: Flow): string {
  return [branches.join(" or "), outputs.join(" and ")].filter(Boolean).map((next) => `→ ${next}`).join(" ");
}

function Functions(): JSX.Element {
  const { data, error } = useLive<{ functions: StoredFunction[] }>(route(["functions"]));
  const row = ({ environment, memory, digest, hasCode, trouble, workflows }: StoredFunction): JSX.Element => (
    <>
      <span>{environment}</span>
      {hasCode && <code title={digest}>{digest.slice(0, 12)}</code>}
      {trouble && <span class="failing">{hasCode ? "does not load" : "no code"}</span>}
      <span class="faint">{[memory, `called by ${workflows.join(", ") || "no workflow"}`].filter(Boolean).join(", ")}</span>
      {trouble && <p class="failing">{trouble}</p>}
    </>
  );
  return <List title="Functions" items={data?.functions} error={error} health={({ trouble }) => (trouble ? "HEALTH_FAILING" : "HEALTH_OK")} row={row} />;
}
