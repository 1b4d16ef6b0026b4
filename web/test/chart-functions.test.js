// The pure functions behind charts. They need no cluster and no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "./load.js";

const { axisFor, formatTicks, formatValue } = await load("chart/numbers.ts");
const { asQuery, day, formatDuration, formatRange, formatTime, formatTimeTicks, hour, minute, parseTime } = await load("chart/time.ts");
const { continued, merge, noTrace, pointAt, specks } = await load("chart/trace.ts");
const { Recording, storedTrace } = await load("chart/recording.ts");
const { defaultSpan, latest, matching, shortNames, topUp } = await load("chart/view.ts");

const traceAt = (...times) => ({ times, values: times.map(() => 1) });
const every = (step, from, count) => Array.from({ length: count }, (_, i) => from + i * step);
const gapsOf = ({ times, values }) => values.flatMap((value, i) => (value === null ? [[times[i - 1], times[i + 1]]] : []));
const sample = (millis, values, tags = {}) => ({ time: new Date(millis).toISOString(), tags, metrics: Object.keys(values), values: Object.values(values) });

test("a value keeps the digits that matter", () => {
  for (const [value, span, text] of [
    [0.0004, undefined, "0.0004"],
    [0.000000123456, undefined, "1.235e-7"],
    [-0, undefined, "0"],
    [0.1 + 0.2, undefined, "0.3"],
    [-12.3456, 100, "-12.35"],
    [8_000_000_123, undefined, "8,000,000,123"],
    [1000.00012, 0.001, "1,000.00012"],
    [2 ** 64, undefined, "1.845e+19"],
  ]) assert.equal(formatValue(value, span), text);
});

test("ticks are short, and read as what they are at any size and distance", () => {
  assert.deepEqual(formatTicks([0, 0.0002, 0.0004]), ["0", "0.0002", "0.0004"]);
  assert.deepEqual(formatTicks([0, 5000, 10_000]), ["0", "5k", "10k"]);
  assert.deepEqual(formatTicks([8e9, 8.0001e9, 8.0002e9]), ["8G", "8.0001G", "8.0002G"]);
  const read = (label) => Number(label.replaceAll(",", "").replace(/[kMGTPE]$/, (prefix) => `e${3 * (1 + "kMGTPE".indexOf(prefix))}`));
  for (let size = -12; size <= 24; size++) {
    for (let closeness = 0; closeness <= 10; closeness++) {
      const step = 2.5 * 10 ** (size - closeness - 1);
      const ticks = every(step, -8 * 10 ** size, 4);
      formatTicks(ticks).forEach((label, i) => assert.ok(Math.abs(read(label) - ticks[i]) < step / 100, `${ticks[i]} reads ${label}`));
    }
  }
});

test("an axis has room around its values, also if they are flat or missing", () => {
  assert.deepEqual(axisFor(10, 20), [9, 21]);
  assert.deepEqual(axisFor(0, 20), [0, 22]);
  assert.deepEqual(axisFor(0, 0), [-1, 1]);
  assert.deepEqual(axisFor(-50, -50), [-55, -45]);
  assert.deepEqual(axisFor(Infinity, -Infinity), [0, 1]);
  assert.ok(axisFor(0.3, 0.1 + 0.2)[1] > 0.32, "rounding is no movement");
});

test("times have seconds and their zone", () => {
  const [winter, summer] = [Date.UTC(2021, 1, 5, 23, 4, 5, 60), Date.UTC(2021, 6, 5, 12)];
  for (const [zone, time, text] of [
    ["UTC", winter, "2021-02-05 23:04:05 UTC"],
    ["Asia/Kolkata", winter, "2021-02-06 04:34:05 UTC+5:30"],
    ["America/St_Johns", winter, "2021-02-05 19:34:05 UTC-3:30"],
    ["Europe/Berlin", summer, "2021-07-05 14:00:00 UTC+2"],
  ]) {
    process.env.TZ = zone;
    assert.equal(formatTime(time), text);
  }
  assert.equal(formatTime(winter, true), "2021-02-06 00:04:05.060 UTC+1");
  assert.equal(formatRange({ since: summer, until: summer + hour }), "2021-07-05 14:00:00 to 15:00:00 UTC+2");
  assert.equal(formatRange({ since: winter, until: summer }), "2021-02-06 00:04:05 UTC+1 to 2021-07-05 14:00:00 UTC+2");
  assert.deepEqual(formatTimeTicks(every(6 * hour, summer, 3), 6 * hour), ["14:00\n2021-07-05", "20:00", "02:00\n2021-07-06"]);
  assert.deepEqual(formatTimeTicks(every(5000, summer, 2), 5000), ["14:00:00\n2021-07-05", "14:00:05"]);
});

test("times are read to the microsecond, and asked for with both ends", () => {
  assert.equal(parseTime("1970-01-01T00:00:01.002500Z"), 1002.5);
  assert.deepEqual(asQuery({ since: 0.5, until: 1002.5 }), { since: "1970-01-01T00:00:00.000Z", until: "1970-01-01T00:00:01.003Z" });
});

test("a duration has its two largest units", () => {
  assert.deepEqual([0, 59_600, 90_000, hour + 5000, 26 * hour + minute, 10 * day].map(formatDuration), ["0s", "1m", "1m 30s", "1h", "1d 2h", "10d"]);
});

test("merged traces have each time once", () => {
  assert.deepEqual(merge({ times: [1, 3, 4], values: [1, null, 4] }, { times: [0, 4, 5], values: [10, 40, 50] }), { times: [0, 1, 3, 4, 5], values: [10, 1, null, 40, 50] });
});

test("an outage is a gap, and a slow or uneven pace is none", () => {
  const gaps = (...times) => gapsOf(continued(noTrace, traceAt(...times)));
  assert.deepEqual(gaps(...every(1, 0, 20), ...every(1, 100, 20)), [[19, 100]]);
  assert.deepEqual(gaps(...every(1, 0, 20), 100), [[19, 100]], "the first sample after it");
  assert.deepEqual(gaps(...every(1, 0, 20), 100, ...every(1, 200, 20)), [[19, 100], [100, 200]]);
  assert.deepEqual(gaps(0, hour), []);
  assert.deepEqual(gaps(0, 1, 2, 4, 5, 6), [], "one missed sample");
  assert.deepEqual(gaps(...every(1, 0, 20), ...every(60, 79, 20)), [], "a new interval");
  assert.deepEqual(gaps(...every(1000, 0, 20).flatMap((time) => [time, time + 1])), [], "pairs");
});

test("the history's own gaps count, and that between it and the stream", () => {
  const stored = { times: [...every(1, 0, 10), 50, 51, 52, ...every(1, 53, 10)], values: [...Array(11).fill(1), null, ...Array(11).fill(1)] };
  assert.deepEqual(gapsOf(continued(stored, traceAt(61, 62, 63))), [[50, 52]]);
  assert.deepEqual(gapsOf(continued(stored, traceAt(90, 91))), [[50, 52], [62, 90]]);
});

test("the cursor finds no point in a gap", () => {
  const trace = { times: [0, 10, 50, 90], values: [1, 2, null, 3] };
  assert.deepEqual([4, 6, 11, 30, 50, 89, 200].map((time) => pointAt(trace, time, 2)), [0, 1, 1, undefined, undefined, 3, undefined]);
});

test("points that make no visible line are found", () => {
  assert.deepEqual(specks([0, 5, 10, 20, 30, 40, 50, 50.1], [1, undefined, 1, null, 1, null, 1, 1], 1), [4, 6, 7]);
});

test("a late sample takes its place, and one that comes again changes nothing", () => {
  const recording = new Recording();
  for (const time of [10, 30, 20, 0, 10, 30]) recording.add(sample(time, { load: time }));
  assert.deepEqual(recording.trace("", "load"), { times: [0, 10, 20, 30], values: [0, 10, 20, 30] });
});

test("each metric keeps its own values, whatever the headers and however sparse", () => {
  const recording = new Recording();
  for (const [time, values] of [[0, { a: 1, b: "NaN" }], [0, { c: 5 }], [1, { b: 2, a: "NaN" }], [2, { b: "Infinity", a: 3 }]]) recording.add(sample(time, values));
  assert.deepEqual(recording.metrics, ["a", "c", "b"]);
  assert.deepEqual(recording.trace("", "a"), { times: [0, 2], values: [1, 3] });
  assert.deepEqual(recording.trace("", "b"), { times: [1, 2], values: [2, null] });
});

test("a sample that names its blame stays in its series", () => {
  const [plain, blamed] = [{ host: "a" }, { host: "a", anomaly_metric: "load" }];
  const recording = new Recording();
  recording.add(sample(0, { load: 1 }, plain));
  recording.add(sample(1, { load: 9 }, blamed));
  assert.deepEqual(recording.series, ["host=a"]);
  const stored = [
    { metric: "load", tags: plain, trace: { times: [0, 2, 4, 5], values: [1, 1, 1, "NaN"] } },
    { metric: "load", tags: blamed, trace: { times: [1, 2.5, 3], values: [9, "NaN", 9] } },
    { metric: "load", tags: { host: "a", disk: "b" }, trace: traceAt(7) },
  ];
  assert.deepEqual(storedTrace(stored, "host=a", "load"), { times: [0, 1, 2, 3, 4, 5], values: [1, 9, 1, 9, 1, null] });
});

test("memory is bounded, and all that is left out is counted", () => {
  const most = { series: 2, samples: 10, values: 500 };
  const recording = new Recording(most);
  for (let time = 0; time < 25; time++) for (const host of "abc") recording.add(sample(time, { load: time }, { host }));
  assert.deepEqual([recording.series, recording.refused], [["host=a", "host=b"], 25]);
  assert.deepEqual([recording.trace("host=a", "load").times, recording.dropped, recording.completeSince], [every(1, 18, 7), 36, 17]);

  const renaming = new Recording({ ...most, samples: Infinity });
  for (let time = 0; time < 1000; time++) renaming.add(sample(time, { [`metric${time}`]: 1 }));
  assert.ok(renaming.metrics.length < 25 && renaming.metrics.includes("metric999"));
  assert.equal(renaming.dropped + renaming.metrics.length, 1000);
});

test("a chart opens on the last hour of a live source, and on all of a recording", () => {
  const now = 1000 * day;
  const opening = (extent) => latest(extent, defaultSpan(extent, now), now);
  assert.deepEqual(opening({ since: 0, until: now }), { since: now - hour, until: now });
  assert.deepEqual(opening({ since: 0, until: 30 * day }), { since: 0, until: 30 * day });
  assert.deepEqual(opening({ since: now - minute, until: 9 * now }), { since: now - minute, until: now }, "one sample from the future");
});

test("names are chosen, found and shortened", () => {
  assert.deepEqual(topUp(["b"], ["c", "b", "a", "d"], 3), ["b", "c", "a"]);
  assert.deepEqual(matching(["cpu{core=10}", "CPU{core=2}", "core_temp"], " core cpu"), ["CPU{core=2}", "cpu{core=10}"]);
  const shortened = (...names) => names.map(shortNames(names));
  assert.deepEqual(shortened("dc=x from=pod-1 host=a", "dc=x from=pod-2 host=b"), ["a", "b"]);
  assert.deepEqual(shortened("dc=x disk=1 host=a", "dc=x disk=2 host=a", "dc=x disk=1 host=b"), ["disk=1 host=a", "disk=2 host=a", "disk=1 host=b"]);
  assert.deepEqual(shortened("", "host=a"), ["no tags", "host=a"]);
});
