// The part of a plot that uPlot draws: axes, lines, the band and the marks.
import uPlot from "uplot";
import { axisFor, formatTicks } from "./numbers";
import { contains, formatTimeTicks, type Range } from "./time";
import { pointAt, specks, type Trace } from "./trace";

export interface Line {
  name: string;
  trace: Trace;
  /** The times at which it is flagged. */
  marks: number[];
}

/** The expected range, at the times of the first line. */
export interface Band {
  lows: (number | null)[];
  highs: (number | null)[];
}

export interface Picture {
  range: Range;
  lines: Line[];
  band?: Band;
  /** The time of an incident. */
  shaded?: Range;
}

/** chart.css has a colour for each. */
export const maxLines = 6;

const fontSize = 11;
const font = `${fontSize}px system-ui, sans-serif`;
/** uPlot's JoinNullMode.Expand: a gap reaches to the line's own next point, and not to that of another line. */
const expandGaps = 2;

export function dataOf({ lines, band }: Picture): uPlot.AlignedData {
  const tables = lines.map(({ trace }, i): uPlot.AlignedData => [trace.times, trace.values, ...(band && i === 0 ? [band.lows, band.highs] : [])]);
  return uPlot.join(tables, tables.map((table) => table.map(() => expandGaps)));
}

/** Returns what the value axis has to hold. A band starts out far wider than it is later, so only most of it counts. */
function valuesToShow({ range, lines, band }: Picture): number[] {
  const inView = (values: (number | null)[]): number[] => values.filter((value, i): value is number => value !== null && contains(range, lines[0]?.trace.times[i] ?? NaN));
  const quantile = (values: number[], share: number): number[] => values.sort((a, b) => a - b).splice(Math.round(share * (values.length - 1)), 1);
  return band ? [...quantile(inView(band.lows), 0.25), ...quantile(inView(band.highs), 0.75)] : [];
}

/**
 * Returns the options of a plot that draws whatever picture is current, as long as its number of lines and its band stay.
 * A canvas cannot use the theme's variables, so they are read from the element.
 */
export function optionsFor(element: HTMLElement, current: () => Picture): Omit<uPlot.Options, "width" | "height"> {
  const style = getComputedStyle(element);
  const colour = (name: string): string => style.getPropertyValue(`--${name}`);
  const axis: uPlot.Axis = { font, stroke: colour("faint"), grid: { stroke: colour("plot-grid"), width: 1 }, ticks: { show: false }, gap: 4 };
  const edge: uPlot.Series = { auto: false, stroke: colour("plot-band-edge"), width: 0.5, points: { show: false } };
  const { lines, band } = current();
  const series = lines.flatMap((_, i): uPlot.Series[] => {
    const stroke = colour(`plot-${i}`);
    const line = { stroke, width: 1.5, points: { show: false, filter: visibleSpecks, size: 4, width: 0, fill: stroke } };
    return band && i === 0 ? [line, edge, edge] : [line];
  });
  return {
    ms: 1,
    legend: { show: false },
    cursor: { show: false },
    padding: [8, 12, 0, 0],
    scales: {
      x: { range: () => [current().range.since, current().range.until] },
      y: {
        range: (_, lowest: number | null, highest: number | null) => {
          const others = valuesToShow(current());
          return axisFor(Math.min(lowest ?? Infinity, ...others), Math.max(highest ?? -Infinity, ...others));
        },
      },
    },
    axes: [
      { ...axis, size: 32, space: 76, lineGap: 1.2, values: (_plot, ticks, _axis, _space, step) => formatTimeTicks(ticks, step) },
      { ...axis, size: (_, labels: string[] | null) => Math.max(48, ...(labels ?? []).map(({ length }) => 8 + length * fontSize * 0.64)), space: 24, values: (_, ticks) => formatTicks(ticks) },
    ],
    series: [{}, ...series],
    bands: band ? [{ series: [3, 2], fill: colour("plot-band") }] : [],
    hooks: {
      drawClear: [(plot) => drawShade(plot, current(), colour("plot-shade"))],
      draw: [(plot) => drawMarks(plot, current(), colour("failing"))],
    },
  };
}

function visibleSpecks(plot: uPlot, series: number): number[] | null {
  const [since, until] = [plot.posToVal(0, "x"), plot.posToVal(plot.bbox.width / uPlot.pxRatio, "x")];
  const times = plot.data[0] ?? [];
  const found = specks(times, plot.data[series] ?? [], plot.posToVal(2, "x") - since).filter((i) => contains({ since, until }, times[i] ?? NaN));
  return found.length > 0 ? found : null;
}

function drawShade(plot: uPlot, { range, shaded }: Picture, colour: string): void {
  if (!shaded || shaded.until < range.since || shaded.since > range.until) return;
  const left = plot.valToPos(Math.max(shaded.since, range.since), "x", true);
  const right = plot.valToPos(Math.min(shaded.until, range.until), "x", true);
  const least = 3 * uPlot.pxRatio;
  plot.ctx.save();
  plot.ctx.fillStyle = colour;
  plot.ctx.fillRect(left - least, plot.bbox.top, right - left + 2 * least, plot.bbox.height);
  plot.ctx.restore();
}

/** A mark is a dot on its line, or on the upper edge where the line has no value. Beside a band there are many, so they are smaller. */
function drawMarks(plot: uPlot, { range, lines, band }: Picture, colour: string): void {
  const { ctx } = plot;
  const radius = (band ? 2.2 : 3.5) * uPlot.pxRatio;
  ctx.save();
  ctx.fillStyle = colour;
  for (const { trace, marks } of lines) {
    for (const time of marks.filter((time) => contains(range, time))) {
      const value = trace.values[pointAt(trace, time) ?? -1] ?? null;
      ctx.beginPath();
      ctx.arc(plot.valToPos(time, "x", true), value === null ? plot.bbox.top : plot.valToPos(value, "y", true), radius, 0, 2 * Math.PI);
      ctx.fill();
    }
  }
  ctx.restore();
}
