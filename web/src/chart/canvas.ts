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
const digitWidth = 0.64 * fontSize;
const rightPadding = 12;
const font = `${fontSize}px system-ui, sans-serif`;
/** uPlot's JoinNullMode.Expand: a gap reaches to the line's own next point, and not to that of another line. */
const expandGaps = 2;

export function dataOf({ lines, band }: Picture): uPlot.AlignedData {
  const tables = lines.map(({ trace }, i): uPlot.AlignedData => [trace.times, trace.values, ...(band && i === 0 ? [band.lows, band.highs] : [])]);
  return uPlot.join(tables, tables.map((table) => table.map(() => expandGaps)));
}

/**
 * Returns the value axis for lines with these extremes. It reaches to the band, but not to all of it: a band can be
 * many times as high as its line, which would then look flat.
 */
function valueAxis({ range, lines, band }: Picture, lowest: number, highest: number): [number, number] {
  const inView = (edge: (number | null)[] = []): number[] => edge.filter((value, i): value is number => value !== null && contains(range, lines[0]?.trace.times[i] ?? NaN));
  const [lows, highs] = [inView(band?.lows).sort((a, b) => a - b), inView(band?.highs).sort((a, b) => b - a)];
  const [mostLows = lowest, mostHighs = highest] = [lows, highs].map((edge) => edge[Math.floor(edge.length / 5)]);
  const reach = (highest - lowest) / 2 || Infinity;
  return axisFor(Math.min(lowest, ...highs, Math.max(lowest - reach, mostLows)), Math.max(highest, ...lows, Math.min(highest + reach, mostHighs)));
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
    const line = { stroke, width: lines.length > 1 ? 1 : 1.5, points: { show: false, filter: visibleSpecks, size: 4, width: 0, fill: stroke } };
    return band && i === 0 ? [line, edge, edge] : [line];
  });
  return {
    ms: 1,
    legend: { show: false },
    cursor: { show: false },
    padding: [8, rightPadding, 0, 0],
    scales: {
      x: { range: () => [current().range.since, current().range.until] },
      y: { range: (_, lowest: number | null, highest: number | null) => (lowest === null || highest === null ? [0, 1] : valueAxis(current(), lowest, highest)) },
    },
    axes: [
      { ...axis, size: 32, space: 76, lineGap: 1.2, values: (plot, ticks, _axis, _space, step) => timeLabels(plot, ticks, step) },
      { ...axis, size: (_, labels: string[] | null) => Math.max(48, ...(labels ?? []).map(({ length }) => 8 + length * digitWidth)), space: 24, values: (_, ticks) => formatTicks(ticks) },
    ],
    series: [{}, ...series],
    bands: band ? [{ series: [3, 2], fill: colour("plot-band") }] : [],
    hooks: {
      drawClear: [(plot) => drawShade(plot, current(), colour("plot-shade"))],
      draw: [(plot) => drawMarks(plot, current(), colour("failing"))],
    },
  };
}

/** A label that the canvas would cut off is left out. */
function timeLabels(plot: uPlot, ticks: number[], step: number): (string | null)[] {
  const room = (tick: number): number => plot.bbox.width / uPlot.pxRatio - plot.valToPos(tick, "x") + rightPadding;
  return formatTimeTicks(ticks, step).map((label, i) => (label.split("\n").every(({ length }) => (length * digitWidth) / 2 <= room(ticks[i]!)) ? label : null));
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

/** A mark is a dot on its line. It is above the plot where the line has no value, and where there are so many that they would hide it. */
function drawMarks(plot: uPlot, { range, lines, band }: Picture, colour: string): void {
  const { ctx } = plot;
  const dots = lines.flatMap(({ trace, marks }) => marks.filter((time) => contains(range, time)).map((time) => ({ time, value: trace.values[pointAt(trace, time) ?? -1] ?? null })));
  const crowded = dots.length > plot.width / 20;
  ctx.save();
  ctx.fillStyle = colour;
  for (const { time, value } of dots) {
    const y = value === null || (crowded && !band) ? plot.bbox.top / 2 : plot.valToPos(value, "y", true);
    ctx.beginPath();
    ctx.arc(plot.valToPos(time, "x", true), y, (crowded || band ? 2.4 : 3.5) * uPlot.pxRatio, 0, 2 * Math.PI);
    ctx.fill();
  }
  ctx.restore();
}
