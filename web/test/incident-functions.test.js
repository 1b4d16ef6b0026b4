// The pure functions behind the Incidents view. They need no cluster and no browser.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { load } from "./load.js";

const { directionOf, group, hostOf, lanesOf } = await load("incidents/arrange.ts");
const { momentOf, rangeOf, ticksIn, withTag } = await load("incidents/filter.ts");
const { shellWords } = await load("incidents/quote.ts");

const minute = 60_000;
const iso = (minutes) => new Date(minutes * minute).toISOString();

/** Reads "a 10-20", which is on the host a from minute 10 to minute 20. A plus after that says that it is open. */
function incident(id) {
  const [, host, start, end, open] = /(\S+) (\d+)-(\d+)(\+?)/.exec(id);
  return { id, namespace: "default", source: "raw", tags: { host }, start: iso(start), end: iso(end), open: !!open };
}

for (const [name, groups] of Object.entries({
  "incidents that begin together on several hosts are one group": [["a 90-95"], ["c 15-40", "b 10-20", "a 10-30"], ["b 0-2"]],
  "those of one host are none": [["a 14-20"], ["a 10-30"]],
  "a long incident does not take in what begins hours later": [["b 200-210"], ["a 0-600"]],
  "a steady trickle does not become one group": [["d 24-60", "c 16-60"], ["b 8-60", "a 0-60"]],
  "one that begins after the other is over is apart": [["b 5-6"], ["a 0-1"]],
  "an open one is not over": [["b 5-6", "a 0-0+"]],
  "none are no group": [],
})) {
  test(name, () => assert.deepEqual(group(groups.flat().map(incident)).map((members) => members.map(({ id }) => id)), groups));
}

test("a host is named by its most telling tag, or else by its source", () => {
  const named = (tags) => hostOf({ namespace: "shop", source: "raw", tags });
  assert.deepEqual(named({ series: "s", instance: "10:9100", host: "db-1" }), { key: "shop/db-1", name: "db-1", tag: "host=db-1" });
  assert.equal(named({ series: "s", instance: "10:9100", host: "" }).tag, "instance=10:9100");
  assert.deepEqual(named({ team: "a" }), { key: "shop/raw", name: "raw", tag: "" });
});

test("each host has a lane, and one name in two namespaces is two hosts", () => {
  const incidents = [...["db-10 0-1", "db-2 0-1", "db-10 5-6"].map(incident), { ...incident("db-2 7-8"), namespace: "shop" }];
  assert.deepEqual(lanesOf(incidents).map(({ host, incidents }) => [host.key, incidents.length]), [["default/db-2", 1], ["default/db-10", 2], ["shop/db-2", 1]]);
});

test("a series is above, below or within its range", () => {
  assert.deepEqual([9, "-Infinity", 1.5, "NaN"].map((value) => directionOf({ value, low: 1, high: 2 })), ["above", "below", undefined, undefined]);
});

test("a shell reads quoted flags back as they were", () => {
  assert.equal(shellWords(["--min-change", "node_load1=8", "--ignore", '{__name__="a"}']), `--min-change node_load1=8 --ignore '{__name__="a"}'`);
  const args = ["", "a b", "it's", "''", "$HOME", "`echo x`", "$(echo x)", "a;b", "*", "~", "#", "=ls", "{a,b}", "a\\", "!!", "two\nlines", "end\n", "<b>", "größe", "20%"];
  assert.deepEqual(execFileSync("sh", ["-c", `printf '%s\\0' ${shellWords(args)}`], { encoding: "utf8" }).split("\0").slice(0, -1), args);
});

test("a label replaces the one with its key", () => {
  assert.deepEqual(withTag(["host=a", "hostname=b"], "host=c=d"), ["hostname=b", "host=c=d"]);
});

test("an end of a range is an age or a time", () => {
  const moments = ["1h30m", "1970-01-01T02:00:00 01:00", "", "soon"].map((text) => momentOf(text, 100 * minute));
  assert.deepEqual(moments, [10 * minute, 60 * minute, undefined, undefined]);
});

test("the timeline covers what was asked for, but not the time of other pages", () => {
  const incidents = ["a 800-900", "a 400-410"].map(incident);
  const range = (filter, nextPageToken = "") => Object.values(rangeOf({ since: "", until: "", pages: [], ...filter }, { incidents, nextPageToken }, 1000 * minute)).map((time) => time / minute);
  assert.deepEqual(range({}), [390, 910]);
  assert.deepEqual(range({ since: "12h" }), [280, 1000]);
  assert.deepEqual(range({ since: iso(405), until: iso(850) }), [405, 850]);
  assert.deepEqual(range({ since: "12h" }, "more"), [390, 1000]);
  assert.deepEqual(range({ since: "12h", pages: ["second"] }), [280, 910]);
});

test("the timeline's days begin at local midnight, also across a change to summer time", () => {
  process.env.TZ = "Europe/Berlin";
  const { ticks } = ticksIn({ since: Date.UTC(2021, 2, 26, 12), until: Date.UTC(2021, 2, 30, 12) }, 5);
  assert.deepEqual(ticks, [27, 28, 29, 30].map((day) => new Date(2021, 2, day).getTime()));
});
