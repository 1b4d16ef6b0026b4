// The gateway's REST API, as far as the dashboard reads it. proto/bitflow/v1 defines it.

export type Health = "HEALTH_OK" | "HEALTH_IDLE" | "HEALTH_WAITING" | "HEALTH_FAILING";

/** Each is also a class of the style sheet. */
export const healthWords: Record<Health, string> = { HEALTH_OK: "ok", HEALTH_IDLE: "idle", HEALTH_WAITING: "waiting", HEALTH_FAILING: "failing" };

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

export interface Explanation {
  summary: string;
  running: boolean;
  pod: string;
  checks: Check[];
  nearMisses: { source: string; check: Check }[];
  nodes: { node: string; rejection: string; chosen: boolean; arithmetic: string }[];
}

/** A value that is not finite comes as text, such as "NaN". */
export interface Sample {
  time: string;
  tags: Record<string, string>;
  metrics: string[];
  values: (number | string)[];
}
