import type { JSX } from "preact";
import { Ago } from "./Ago";
import { type Database, healthWords } from "./api";
import { List } from "./List";
import { route, useLive } from "./live";

export function Databases(): JSX.Element {
  const { data, error } = useLive<{ databases: Database[] }>(route(["databases"]));
  const all = data?.databases ?? [];
  return (
    <>
      <List title="Databases" items={all.filter(({ cluster }) => !cluster)} error={error} health={({ health }) => health} row={clusterRow} />
      <List title="Backups and restores" items={all.filter(({ cluster }) => cluster)} error={undefined} health={({ health }) => health} row={runRow} />
    </>
  );
}

function clusterRow({ kind, version, nodes, nodesUp, health, reason, message, since, warnings, conditions }: Database): JSX.Element {
  return (
    <>
      <span class={healthWords[health]}>{reason}</span>
      <span>{nodesUp} of {nodes} nodes up</span>
      <span class="faint">{kind} {version}</span>
      {message && (
        <p class={healthWords[health]}>
          {message} {since && reason !== "Ready" && <span class="faint">(began <Ago time={since} />)</span>}
        </p>
      )}
      {warnings.map((warning) => <p key={warning} class="waiting">Warning: {warning}</p>)}
      {conditions.length > 0 && (
        <details>
          <summary>Conditions</summary>
          {conditions.map(({ part, type, status, reason, message }) => (
            <p key={`${part}/${type}`}>
              {part && `${part}: `}{type} is {status} <span class="faint">{[reason, message].filter(Boolean).join(": ")}</span>
            </p>
          ))}
        </details>
      )}
    </>
  );
}

function runRow({ kind, cluster, nodes, nodesUp, health, reason, message, since }: Database): JSX.Element {
  const running = health === "HEALTH_WAITING";
  return (
    <>
      <span class={healthWords[health]}>{running ? reason : health === "HEALTH_OK" ? "Succeeded" : "Failed"}</span>
      {running && nodes > 0 && <span>{nodesUp} of {nodes} nodes done</span>}
      <span class="faint">
        {kind} of {cluster}{since && <>, {running ? "began" : "ended"} <Ago time={since} /></>}
      </span>
      {message && <p class={healthWords[health]}>{message}</p>}
    </>
  );
}
