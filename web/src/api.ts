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

interface Failure {
  message?: string;
  error?: { message: string };
}

/** Returns a route's address, relative to the page, so that a proxy may serve both under a prefix. */
export function route(path: string[], query: Record<string, string | string[]> = {}): string {
  const pairs = Object.entries(query).flatMap(([key, values]) => [values].flat().map((value) => [key, value]));
  return `../v1/${path.map(encodeURIComponent).join("/")}?${new URLSearchParams(pairs).toString()}`;
}

async function open(url: string, signal: AbortSignal): Promise<Response> {
  const response = await fetch(url, { signal }).catch(() => {
    throw new Error("the gateway does not answer");
  });
  if (response.ok) return response;
  const text = await response.text();
  const failure = response.headers.get("Content-Type") === "application/json" ? (JSON.parse(text) as Failure) : {};
  throw new Error(failure.error?.message ?? failure.message ?? (text || response.statusText));
}

export async function get<T>(url: string, signal: AbortSignal): Promise<T> {
  const response = await open(url, AbortSignal.any([signal, AbortSignal.timeout(30_000)]));
  return (await response.json()) as T;
}

/** Yields a source's samples. It ends only by throwing. */
export async function* tail(namespace: string, source: string, signal: AbortSignal): AsyncGenerator<Sample> {
  const response = await open(route(["sources", source, "samples"], { namespace }), signal);
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const chunk = await reader?.read();
    if (chunk?.value === undefined) throw new Error("the stream has ended");
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      const { result, error } = JSON.parse(line) as Failure & { result: Sample };
      if (error) throw new Error(error.message);
      yield result;
    }
  }
}
