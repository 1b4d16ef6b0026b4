// What charts read from the gateway. proto/bitflow/v1 defines it.

/** A number that is not finite comes as text, such as "NaN". */
export type Double = number | string;

export type Tags = Record<string, string>;

export interface Sample {
  time: string;
  tags: Tags;
  metrics: string[];
  values: Double[];
}

export interface StoredTrace {
  times: number[];
  values: Double[];
  lows: Double[];
  highs: Double[];
}

export interface StoredSeries {
  metric: string;
  tags: Tags;
  trace: StoredTrace;
}

export interface SourceHistory {
  series: StoredSeries[];
  seriesFound: number;
  metrics: string[];
  first: string | null;
  last: string | null;
  thinned: boolean;
}

export interface HistoryReply {
  history: SourceHistory | null;
  enabled: boolean;
}
