// The gateway's REST API, as far as the dashboard reads it. proto/bitflow/v1 defines it.

export type Health = "HEALTH_OK" | "HEALTH_IDLE" | "HEALTH_WAITING" | "HEALTH_FAILING";

/** From good to bad. Each is also a class of the style sheet. */
export const healthWords: Record<Health, string> = { HEALTH_OK: "ok", HEALTH_IDLE: "idle", HEALTH_WAITING: "waiting", HEALTH_FAILING: "failing" };

/** These tell trouble without colour. */
export const healthMarks: Partial<Record<Health, string>> = { HEALTH_WAITING: "▲", HEALTH_FAILING: "✕" };

export interface Vertex {
  id: string;
  kind: `VERTEX_KIND_${"SOURCES" | "STEP" | "SOURCE" | "POD" | "OTHERS"}`;
  namespace: string;
  name: string;
  detail: string;
  health: Health;
  message: string;
  members: Vertex[];
  step: string;
  source: string;
  connectivity: string;
  region: string;
  regionState: string;
  pod: string;
  subject: string;
}

export interface PodTrouble {
  namespace: string;
  step: string;
  reason: string;
  health: Health;
  count: number;
  pods: Vertex[];
}

export interface ContainerLog {
  container: string;
  ended: string | null;
  text: string;
  error: string;
}

export interface Edge {
  from: string;
  to: string;
  streams: number;
}

export interface Source {
  namespace: string;
  name: string;
  url: string;
  displayLabels: string[];
  ready: boolean;
  validationError: string;
  steps: string[];
}

export interface Graph {
  vertices: Vertex[];
  edges: Edge[];
  sources: Source[];
  sourcesFound: number;
  pods: { ok: number; waiting: number; failing: number };
  troubles: PodTrouble[];
  hiddenSteps: number;
  hiddenSources: number;
}

export interface Region {
  namespace: string;
  name: string;
  health: Health;
  state: string;
  message: string;
  checkpoint: string;
  pods: string[];
  steps: string[];
  lastReset: { time: string; cause: string; checkpoint: string; number: string } | null;
}

/** A cluster or, if it names one, a backup or a restore. */
export interface Database {
  kind: string;
  namespace: string;
  name: string;
  cluster: string;
  version: string;
  nodesUp: number;
  nodes: number;
  health: Health;
  reason: string;
  message: string;
  since: string | null;
  warnings: string[];
  conditions: { part: string; type: string; status: string; reason: string; message: string }[];
}

export interface Flow {
  name: string;
  function: string;
  outputs: string[];
  branches: string[];
}

export interface Workflow {
  namespace: string;
  name: string;
  health: Health;
  reason: string;
  message: string;
  flows: Flow[];
  replicas: number;
  pods: { ready: boolean }[];
}

export interface StoredFunction {
  namespace: string;
  name: string;
  environment: string;
  memory: string;
  digest: string;
  hasCode: boolean;
  trouble: string;
  workflows: string[];
}

/** JSON carries 64-bit numbers as text. */
export interface Size {
  cpuMillis: string;
  memoryBytes: string;
}

export interface NodeBudget {
  node: string;
  ready: boolean;
  budget: Size | null;
  use: Size;
  slots: number;
  containers: number;
}

export interface Check {
  field: string;
  rule: string;
  holds: boolean;
  evidence: string;
  nearMiss: string;
}

export interface NearMiss {
  step: string;
  source: string;
  checks: Check[];
}

export interface Taker {
  step: string;
  pod: string;
}

export interface NodeVerdict {
  node: string;
  chosen: boolean;
  rejection: string;
  trouble: string;
  arithmetic: string;
}

export interface Explanation {
  summary: string;
  running: boolean;
  pod: string;
  checks: Check[];
  takers: Taker[];
  nearMisses: NearMiss[];
  nearMissesFound: number;
  nodes: NodeVerdict[];
  hiddenNodes: number;
}
