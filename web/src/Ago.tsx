import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatDuration, formatTime, minute, second } from "./chart/time";

/** How long ago a time was, to the minute. The gateway sends times, so that its replies change only when something happens. */
export function Ago({ time }: { time: string }): JSX.Element {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 10 * second);
    return () => clearInterval(timer);
  }, []);
  const minutes = Math.floor((Date.now() - Date.parse(time)) / minute);
  return <time dateTime={time} title={formatTime(Date.parse(time))}>{minutes < 1 ? "less than a minute" : formatDuration(minutes * minute)} ago</time>;
}
