// Follows what a source sends, and what the history has of it.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { route, useLive, useStream } from "../live";
import type { HistoryReply, Sample, SourceHistory } from "./api";
import { Recording } from "./recording";
import { asQuery, parseTime, type Range } from "./time";

const redrawMillis = 250;
/** This is longer than the gateway waits before it tries a stream again. */
const recoveryMillis = 2500;

export interface Source {
  namespace: string;
  source: string;
}

interface Stream {
  recording: Recording;
  /** Rises when there is more to draw, a few times a second at most. */
  version: number;
  error: string | undefined;
}

export function useRecording({ namespace, source }: Source): Stream {
  const [recording] = useState(() => new Recording());
  const [version, setVersion] = useState(0);
  const timer = useRef(0);
  useEffect(() => () => clearTimeout(timer.current), []);
  const error = useStream<Sample>(route(["sources", source, "samples"], { namespace }), (sample) => {
    recording.add(sample);
    timer.current ||= setTimeout(() => {
      timer.current = 0;
      setVersion((version) => version + 1);
    }, redrawMillis);
  });
  return { recording, version, error: useLasting(error) };
}

/** A source that sends a little and fails again, over and over, has one error that stays. */
function useLasting(error: string | undefined): string | undefined {
  const [last, setLast] = useState(error);
  useEffect(() => {
    if (error) return setLast(error);
    const timer = setTimeout(() => setLast(undefined), recoveryMillis);
    return () => clearTimeout(timer);
  }, [error]);
  return error ?? last;
}

export function historyRoute({ namespace, source }: Source, range: Range, query: Record<string, string | string[]>): string {
  return route(["sources", source, "history"], { namespace, ...asQuery(range), ...query });
}

interface Kept {
  /** Undefined until the gateway has said. */
  enabled: boolean | undefined;
  extent: Range | undefined;
  error: string | undefined;
}

/** Tells from when to when the history has samples. Any reply says so, and one about a single moment costs the store least. */
export function useKept(source: Source): Kept {
  const [now] = useState(Date.now);
  const { data, error } = useLive<HistoryReply>(historyRoute(source, { since: now, until: now }, { width: "1" }));
  const { first, last } = data?.history ?? {};
  return { enabled: data?.enabled, extent: first && last ? { since: parseTime(first), until: parseTime(last) } : undefined, error };
}

/** Finds which series the history has in a range, of some metrics or of all. That reads them, so it is done once for each occasion. */
export function useContents(source: Source, range: Range | undefined, metric: string[], ...occasion: unknown[]): SourceHistory | undefined {
  const path = useMemo(() => range && historyRoute(source, range, { metric, width: "1" }), [!range, metric.join(), ...occasion]);
  const [found, setFound] = useState<{ path?: string; history?: SourceHistory }>({});
  useStream<HistoryReply>(found.path === path ? undefined : path, ({ history }) => setFound({ path, history: history ?? undefined }));
  return found.history;
}
