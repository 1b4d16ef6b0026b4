import { useEffect, useRef, useState } from "preact/hooks";
import { connection, type Link } from "./connection";

/** While there is an error, data is the last that came. A lost connection is no error of a route: the page says that once. */
export interface Live<T> {
  data?: T;
  error?: string;
}

/** Keeps what a route gives up to date, while the page is visible. When the path changes, the old data stays until the new has come. */
export function useLive<T>(path: string | undefined): Live<T> {
  const [data, setData] = useState<T>();
  const error = useStream<T>(useVisible() ? path : undefined, setData);
  return { data, error };
}

/** Passes on each item of a route that streams, and returns what keeps it from doing so. The gateway tries again by itself. */
export function useStream<T>(path: string | undefined, take: (item: T) => void): string | undefined {
  const [error, setError] = useState<string>();
  const latest = useRef(take);
  latest.current = take;
  useEffect(() => {
    setError(undefined);
    return path ? connection.watch(path, { take: (item) => latest.current(item as T), report: setError }) : undefined;
  }, [path]);
  return error;
}

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return visible;
}

export function useLink(): Link {
  const [link, setLink] = useState(connection.link);
  useEffect(() => {
    const update = (): void => setLink(connection.link);
    connection.addEventListener("change", update);
    update();
    return () => connection.removeEventListener("change", update);
  }, []);
  return link;
}

/** Returns the path of a route. Parameters that are empty are left out. */
export function route(path: string[], query: Record<string, string | string[]> = {}): string {
  const pairs = Object.entries(query).flatMap(([key, values]) => [values].flat().map((value) => [key, value]));
  return `/v1/${path.map(encodeURIComponent).join("/")}?${new URLSearchParams(pairs.filter(([, value]) => value)).toString()}`;
}
