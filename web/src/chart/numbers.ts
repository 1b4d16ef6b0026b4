const prefixes = ["", "k", "M", "G", "T", "P", "E"];

const magnitude = (value: number): number => Math.floor(Math.log10(Math.abs(value)));

function rounded(value: number, digits: number): string {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-6 || size >= 1e15)) return Number(value.toPrecision(digits)).toExponential();
  return (value || 0).toLocaleString("en", { maximumSignificantDigits: digits }); // never "-0"
}

/** Keeps the whole part, and enough digits to tell apart the values of an axis that has this span. */
export function formatValue(value: number, span = Infinity): string {
  if (value === 0) return "0";
  const whole = Math.abs(value) < 1e15 ? magnitude(value) + 1 : 0;
  return rounded(value, Math.min(15, Math.max(4, whole, magnitude(value) - magnitude(span) + 3)));
}

/** Labels an axis. Ticks are round numbers, so each is given in full, and no two read the same. */
export function formatTicks(ticks: number[]): string[] {
  const largest = Math.max(...ticks.map(Math.abs));
  const power = largest >= 1e4 && largest < 1e21 ? Math.floor(magnitude(largest) / 3) : 0;
  return ticks.map((tick) => (tick === 0 ? "0" : rounded(tick / 1000 ** power, 13) + prefixes[power]));
}

/** Returns the ends of an axis for these values. One that is flat, or differs only by rounding, lies in the middle. */
export function axisFor(lowest: number, highest: number): [number, number] {
  if (!(lowest <= highest)) return [0, 1];
  const size = Math.max(Math.abs(lowest), Math.abs(highest));
  const margin = highest - lowest > size * 1e-10 ? (highest - lowest) / 10 : size / 10 || 1;
  return [lowest >= 0 && highest > 0 ? Math.max(0, lowest - margin) : lowest - margin, highest + margin];
}

/** Gives "1 host" or "2,000 hosts". */
export function counted(count: number, one: string, several = `${one}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? one : several}`;
}
