import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Theme } from "../theme";
import { dataOf, type Line, optionsFor, type Picture } from "./canvas";
import { formatValue } from "./numbers";
import { over, timeUnder, useBrush, useWidth } from "./pointer";
import { contains, formatTime, fractionOf, minute, type Range } from "./time";
import { countBefore, pointAt } from "./trace";

/** What plots have in common that are read together. */
export interface Shared {
  theme: Theme;
  cursor: number | undefined;
  moveCursor: (time: number | undefined) => void;
  zoomIn: (range: Range) => void;
  zoomOut: () => void;
}

interface Props {
  name: string;
  /** What follows the name. */
  children?: ComponentChildren;
  /** It is drawn again only when it is another object. */
  picture: Picture;
  height: number;
  /** The time whose values are given while there is no cursor. Without it, they are the latest. */
  rest?: number;
  shared: Shared;
}

/** Where the lines are drawn, in CSS pixels, and the values at its lower and upper edge. */
interface Area {
  left: number;
  top: number;
  width: number;
  height: number;
  lowest: number;
  highest: number;
}

/** One metric over time. The cursor is the page's and not uPlot's, so that it also follows a finger and the keyboard. */
export function Plot({ name, children, picture, height, rest, shared }: Props): JSX.Element {
  const { range, lines, band } = picture;
  const { cursor, moveCursor } = shared;
  const holder = useRef<HTMLDivElement>(null);
  const area = useCanvas(holder, picture, height, shared.theme);
  const { brushed, handlers } = useBrush(range, shared.zoomIn);

  const length = range.until - range.since;
  const points = lines.map(({ trace }) => {
    const at = cursor ?? rest ?? trace.times[countBefore(trace.times, range.until + 0.001) - 1];
    const index = at === undefined ? undefined : pointAt(trace, at, length / 100);
    return index === undefined ? undefined : { index, time: trace.times[index]!, value: trace.values[index]! };
  });
  const distance = (time: number): number => Math.abs(time - (cursor ?? range.until));
  const [time = cursor] = points.flatMap((point) => point?.time ?? []).sort((a, b) => distance(a) - distance(b));
  const format = (value: number): string => formatValue(value, area && area.highest - area.lowest);
  const [low, high] = [band?.lows, band?.highs].map((edge) => edge?.[points[0]?.index ?? -1] ?? null);

  const press = (event: KeyboardEvent): void => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const from = time ?? range.until;
    const step = (direction: number): void => moveCursor(stepped(lines, range, from, direction * (event.shiftKey ? length / 10 : length / 500)));
    const zoomIn = (): void => shared.zoomIn({ since: Math.floor((from + range.since) / 2), until: Math.ceil((from + range.until) / 2) });
    const act = { ArrowLeft: () => step(-1), ArrowRight: () => step(1), "+": zoomIn, "=": zoomIn, "-": shared.zoomOut }[event.key];
    if (act) event.preventDefault();
    act?.();
  };
  const leave = ({ relatedTarget: next }: FocusEvent): void => {
    if (!(next instanceof Element && next.matches(".plot-area"))) moveCursor(undefined);
  };

  return (
    <figure class="plot" aria-label={name}>
      <figcaption>
        <strong>{name}{children}</strong>
        <p class={lines.length > 1 ? "plot-values several" : "plot-values"}>
          {lines.map((line, i) => (
            <span key={i} class={`plot-${i}`}>
              {line.name && <span class="plot-key" title={line.name}>{line.name}</span>}
              <data>{points[i] ? format(points[i].value) : "no value"}</data>
            </span>
          ))}
          {typeof low === "number" && typeof high === "number" && <span class="faint">expected {format(low)} to {format(high)}</span>}
        </p>
        <time>{time !== undefined && formatTime(time, length < 10 * minute && time % 1000 !== 0)}</time>
      </figcaption>
      <div class="plot-frame" style={{ height: `${height}px` }}>
        <div ref={holder} />
        {area && (
          <div
            class="plot-area"
            role="application"
            aria-label="Plot. The arrow keys move the cursor, and plus and minus zoom."
            tabIndex={0}
            style={{ left: `${area.left}px`, top: `${area.top}px`, width: `${area.width}px`, height: `${area.height}px` }}
            {...handlers}
            onPointerMove={(event) => {
              handlers.onPointerMove(event);
              moveCursor(timeUnder(event, range));
            }}
            onPointerDown={(event) => {
              handlers.onPointerDown(event);
              moveCursor(timeUnder(event, range));
            }}
            onPointerLeave={(event) => event.pointerType === "mouse" && moveCursor(undefined)}
            onBlur={leave}
            onDblClick={shared.zoomOut}
            onKeyDown={press}
          >
            {brushed && <div class="brush" style={over(range, brushed)} />}
            {cursor !== undefined && contains(range, cursor) && (
              <>
                <div class="plot-cursor" style={{ left: `${100 * fractionOf(range, cursor)}%` }} />
                {points.map((point, i) => point && contains(range, point.time) && (
                  <div key={i} class={`plot-dot plot-${i}`} style={{ left: `${100 * fractionOf(range, point.time)}%`, bottom: `${(100 * (point.value - area.lowest)) / (area.highest - area.lowest)}%` }} />
                ))}
              </>
            )}
          </div>
        )}
      </div>
    </figure>
  );
}

/** Returns the time of the nearest point in view that is at least this far away, in that direction. */
function stepped(lines: Line[], range: Range, from: number, by: number): number {
  const times = lines.flatMap(({ trace }) => trace.times.filter((time, i) => trace.values[i] !== null && contains(range, time))).sort((a, b) => a - b);
  const after = countBefore(times, from + by);
  return times[Math.min(times.length - 1, Math.max(0, by > 0 ? after : after - 1))] ?? from;
}

function useCanvas(holder: { current: HTMLElement | null }, picture: Picture, height: number, theme: Theme): Area | undefined {
  const width = useWidth(holder);
  const [area, setArea] = useState<Area>();
  const plot = useRef<uPlot | undefined>(undefined);
  const current = useRef(picture);
  current.current = picture;
  const layout = [theme, width, height, picture.lines.length, !!picture.band];
  useEffect(() => {
    if (!holder.current || width === 0) return;
    const options = optionsFor(holder.current, () => current.current);
    options.hooks?.draw?.push(({ bbox, scales }) => {
      const ratio = uPlot.pxRatio;
      setArea({ left: bbox.left / ratio, top: bbox.top / ratio, width: bbox.width / ratio, height: bbox.height / ratio, lowest: scales.y?.min ?? 0, highest: scales.y?.max ?? 1 });
    });
    const created = (plot.current = new uPlot({ ...options, width, height }, [], holder.current));
    return () => {
      plot.current = undefined;
      created.destroy();
    };
  }, layout);
  useEffect(() => plot.current?.setData(dataOf(picture)), [picture, ...layout]);
  return area;
}
