import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { fractionOf, type Range } from "./time";

/** A shorter drag is a click. */
const leastDragPixels = 8;

interface Brush {
  /** What is being dragged over. */
  brushed: Range | undefined;
  /** For the element whose width stands for the range. */
  handlers: Record<"onPointerDown" | "onPointerMove" | "onPointerUp" | "onPointerCancel", (event: PointerEvent) => void>;
}

export function timeUnder(event: PointerEvent, { since, until }: Range): number {
  const { left, width } = (event.currentTarget as HTMLElement).getBoundingClientRect();
  return since + (until - since) * Math.min(1, Math.max(0, (event.clientX - left) / width));
}

/** Lets a mouse or a finger choose a part of a range. */
export function useBrush(range: Range, choose: (part: Range) => void): Brush {
  const press = useRef<{ x: number; time: number } | undefined>(undefined);
  const [brushed, setBrushed] = useState<Range>();
  const dragged = (event: PointerEvent): Range | undefined => {
    if (!press.current || Math.abs(event.clientX - press.current.x) < leastDragPixels) return undefined;
    const ends = [press.current.time, timeUnder(event, range)];
    return { since: Math.floor(Math.min(...ends)), until: Math.ceil(Math.max(...ends)) };
  };
  const end = (): void => {
    press.current = undefined;
    setBrushed(undefined);
  };
  return {
    brushed,
    handlers: {
      onPointerDown: (event) => {
        if (event.button === 0) press.current = { x: event.clientX, time: timeUnder(event, range) };
      },
      onPointerMove: (event) => {
        if (event.buttons === 0) return end();
        const part = dragged(event);
        // Only now, as an element that has captured the pointer also gets the clicks on its links.
        if (part) (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
        setBrushed(part);
      },
      onPointerUp: (event) => {
        const part = dragged(event);
        end();
        if (part && part.until > part.since) choose(part);
      },
      onPointerCancel: end,
    },
  };
}

/** Places an element over a part of the range that its parent stands for. */
export function over(range: Range, { since, until }: Range): { left: string; width: string } {
  const percent = (time: number): number => 100 * Math.min(1, Math.max(0, fractionOf(range, time)));
  return { left: `${percent(since)}%`, width: `${percent(until) - percent(since)}%` };
}

/** Follows the width of an element. It is 0 before the first layout. */
export function useWidth(element: { current: HTMLElement | null }): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = (): void => setWidth(element.current?.clientWidth ?? 0);
    const resizes = new ResizeObserver(measure);
    if (element.current) resizes.observe(element.current);
    measure();
    return () => resizes.disconnect();
  }, []);
  return width;
}
