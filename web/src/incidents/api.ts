// What the Incidents view reads from the gateway. proto/bitflow/v1/history.proto defines it.
import type { Double, StoredTrace, Tags } from "../chart/api";

export interface Incident {
  namespace: string;
  id: string;
  source: string;
  step: string;
  start: string;
  end: string;
  open: boolean;
  tags: Tags;
  /** In order of blame. A list has only the first three, without their traces. */
  series: IncidentSeries[];
  seriesCount: number;
  silencers: Silencer[];
}

export interface IncidentSeries {
  name: string;
  value: Double;
  low: Double;
  high: Double;
  description: string;
  trace: StoredTrace | null;
}

export interface Silencer {
  args: string[];
  effect: string;
}

export interface IncidentList {
  incidents: Incident[];
  nextPageToken: string;
  enabled: boolean;
  warning: string;
}
