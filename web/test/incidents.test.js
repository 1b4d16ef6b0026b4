// The Incidents view and the charts. These tests share one demo, which replays files that they write, and run in order.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Demo } from "./demo.js";

const minute = 60_000;
const patience = 90_000;
const longAgo = Date.UTC(2021, 2, 1);
const markedHost = "<b>web-1";
const markedMetric = "<img/src/onerror>'disk'";
const markedTag = "rack=<i>r1</i>";

const row = (time, ...fields) => `${new Date(time).toISOString().replace("T", " ").slice(0, -1)},${fields.join(",")}\n`;
const rows = (count, make) => Array.from({ length: count }, (_, i) => make(i)).join("");

/** Returns a sample for each minute. Each of the troubles is the minute at which a metric jumps, for ten minutes. */
function recording(minutes, tags, troubles) {
  let seed = 1;
  const noise = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const value = (metric, i) => (20 + 6 * noise() + 70 * Object.entries(troubles).some(([start, hit]) => hit === metric && i >= start && i < Number(start) + 10)).toFixed(2);
  return `time,tags,cpu,${markedMetric}\n${rows(minutes, (i) => row(longAgo + i * minute, tags, value("cpu", i), value(markedMetric, i)))}`;
}

const data = mkdtempSync(join(tmpdir(), "bitflow-web-data-"));
const troubles = { [markedHost]: { 300: markedMetric }, "db-1": { 301: "cpu", 500: markedMetric }, "db-2": { 302: "cpu" } };
for (const host in troubles) writeFileSync(join(data, `${host}.csv`), recording(900, markedTag, troubles[host]));

const demo = new Demo("--data", data);
before(() => demo.start());
after(() => demo.stop().finally(() => rmSync(data, { recursive: true })));

/** Opens the dashboard. The test fails if the page throws or breaks its own security policy. */
async function open(t, address, { answer, ...options } = {}) {
  const page = await demo.browser.newPage({ viewport: { width: 1400, height: 900 }, timezoneId: "Asia/Kolkata", ...options });
  page.setDefaultTimeout(patience);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  // The labels of an axis exist only on its canvas.
  await page.addInitScript(() => {
    const { clearRect, fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.clearRect = function (...args) {
      this.canvas.valueLabels = [];
      clearRect.apply(this, args);
    };
    CanvasRenderingContext2D.prototype.fillText = function (text, ...args) {
      if (this.textAlign === "right") this.canvas.valueLabels.push(text);
      fillText.call(this, text, ...args);
    };
  });
  if (answer) await standIn(page, answer);
  await page.goto(`${demo.dashboard}#${new URLSearchParams(address)}`);
  const region = (name) => page.getByRole("region", { name, exact: true });
  return { page, region, plot: (name) => page.getByRole("figure", { name, exact: true }), listed: region("Incidents").getByRole("link") };
}

/** Stands in for the gateway on the routes for which answer returns a message. That is for states that the demo does not get into. */
function standIn(page, answer) {
  return page.routeWebSocket(/watch/, (socket) => {
    const gateway = socket.connectToServer();
    socket.onMessage((text) => {
      const { id, path } = JSON.parse(text);
      const message = path && answer(new URL(path, demo.dashboard));
      if (message) socket.send(JSON.stringify({ id, ...message }));
      else gateway.send(text);
    });
  });
}

/** Waits until read gives what is expected. */
async function eventually(read, expected) {
  for (const deadline = Date.now() + patience; ; await new Promise((resolve) => setTimeout(resolve, 100))) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Tells what is drawn at each of these fractions of a plot's width, by the colours of the light theme. */
function drawn(plot, ...fractions) {
  return plot.getByRole("application").evaluate((area, fractions) => {
    const canvas = area.parentElement.querySelector("canvas");
    const blue = ([red, , blue]) => blue > red + 100;
    const red = ([red, , blue]) => red > blue + 100;
    // The soft edge of a line is faint too, but is not the same in several pixels.
    const faint = (pixel, i, all) => pixel[3] < 36 && [1, 2, 3].every((below) => String(all[i + below]) === String(pixel));
    const kinds = {
      line: (pixel) => blue(pixel) && pixel[3] > 140,
      band: (pixel, i, all) => blue(pixel) && faint(pixel, i, all),
      shade: (pixel, i, all) => red(pixel) && faint(pixel, i, all),
      mark: (pixel) => red(pixel) && pixel[3] === 255,
    };
    return fractions.map((fraction) => {
      const { data } = canvas.getContext("2d").getImageData(area.offsetLeft + Math.round(fraction * area.offsetWidth), area.offsetTop, 1, area.offsetHeight);
      const pixels = Array.from({ length: area.offsetHeight }, (_, i) => data.slice(4 * i, 4 * i + 4));
      return Object.keys(kinds).filter((kind) => pixels.some(kinds[kind])).join(" ");
    });
  }, fractions);
}

async function drag(page, locator, from, to) {
  await locator.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await locator.boundingBox();
  await page.mouse.move(x + from * width, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + height / 2, { steps: 3 });
  await page.mouse.up();
}

/** Serves text as a source on loopback. What is sent later goes to those who are reading. With toFirst, only the first reader gets the text. */
async function serve(t, name, text, { labels = { role: "served" }, toFirst = false } = {}) {
  const clients = new Set();
  const server = createServer((client) => {
    clients.add(client.on("error", () => client.destroy()).resume());
    if (!toFirst || clients.size === 1) client.write(text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const hangUp = () => clients.forEach((client) => client.end());
  t.after(() => (server.close(), clients.forEach((client) => client.destroy())));
  await demo.addSource(name, labels, `tcp://127.0.0.1:${server.address().port}`);
  return { server, hangUp, send: (more) => clients.forEach((client) => client.writable && client.write(more)) };
}

const chartOf = (source) => ({ view: "pipelines", namespace: "default", source });
const summaries = (listed) => listed.evaluateAll((links) => links.map((link) => `${link.querySelector("strong").textContent} ${link.querySelector("time").textContent}`));
const firstIncidents = ["db-1 13:50:00", "db-2 10:32:00", "db-1 10:31:00", `${markedHost} 10:30:00`];

async function stored(query) {
  return (await (await fetch(new URL(`../v1/incidents?${query}`, demo.dashboard))).json()).incidents;
}

test("opens on the newest incident, with its chart, and groups those that began together", async (t) => {
  await eventually(async () => (await stored("")).filter(({ open }) => !open).length, 4);
  const { page, region, plot, listed } = await open(t, {}, { permissions: ["clipboard-read", "clipboard-write"] });
  await region("Incident").getByRole("heading", { name: `${markedMetric} on db-1` }).waitFor();
  await region("Incident").getByText(/was 9\d.*, where .* was expected/).waitFor();
  await region("Incident").getByText("2021-03-01 13:50:00 UTC+5:30").first().waitFor();
  assert.deepEqual(await summaries(listed), firstIncidents);
  assert.deepEqual(await summaries(region("Incidents").getByRole("listitem").filter({ hasText: "Began together on 3 hosts" }).getByRole("link")), firstIncidents.slice(1));

  const across = Array.from({ length: 200 }, (_, i) => (i + 2) / 204);
  await eventually(async () => /line band,.*shade mark,.*line band/.test((await drawn(plot(markedMetric), ...across)).join()), true);

  const flags = region("Flags that would have kept it quiet").getByRole("listitem").first();
  await flags.getByRole("button", { name: "Copy" }).click();
  await flags.getByRole("button", { name: "Copied" }).waitFor();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^--[a-z-]+ '.*<img\/src\/onerror>'\\''disk/);

  await region("Incident").getByRole("button", { name: markedTag }).waitFor();
  assert.equal(await page.locator("main :is(img, b, i)").count(), 0);
});

test("filters by range and label, keeps that in the address, and works by keyboard", async (t) => {
  const { page, region, plot, listed } = await open(t, { view: "incidents" });
  const heading = (name) => region("Incident").getByRole("heading", { name }).waitFor();
  await heading("on db-1");
  await listed.first().press("ArrowDown");
  await heading("cpu on db-2");
  const cursorTime = () => plot("cpu").locator("time").textContent();
  const before = await cursorTime();
  await plot("cpu").getByRole("application").press("ArrowRight");
  await eventually(async () => Date.parse(await cursorTime()) - Date.parse(before), minute);
  await page.keyboard.press("+");
  await page.getByRole("button", { name: "Zoom out" }).waitFor();

  await drag(page, page.locator(".timeline-tracks"), 0.3, 0);
  await eventually(() => summaries(listed), firstIncidents.slice(1));
  await page.getByLabel("Filter by label").fill(markedHost);
  await page.keyboard.press("Enter");
  await heading(`on ${markedHost}`);
  await page.reload();
  await eventually(() => summaries(listed), firstIncidents.slice(3));

  await page.getByRole("button", { name: "24h" }).click();
  await page.getByText("No incident matches these filters").waitFor();
  await page.goBack();
  await heading(`on ${markedHost}`);
  await page.getByRole("button", { name: /^Remove the filter/ }).click();
  await page.getByLabel("From").fill("2021-03-01T13:00");
  await page.getByLabel("To", { exact: true }).fill("2021-03-02T00:00");
  await page.getByRole("button", { name: "Apply" }).click();
  await eventually(() => summaries(listed), firstIncidents.slice(0, 1));
});

test("an alert's link opens its incident on a phone, and leads to its source", async (t) => {
  const [{ id, namespace, source }] = await stored("tag=series=db-2");
  const { page, region, plot } = await open(t, { incident: id, namespace, source }, { viewport: { width: 375, height: 700 }, hasTouch: true });
  await region("Incident").getByRole("heading", { name: "cpu on db-2" }).waitFor();
  const { y, height } = await plot("cpu").getByRole("application").boundingBox();
  assert.ok(y + height < 700, "the first chart is on the first screen");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
  await region("Incident").getByRole("link", { name: source }).tap();
  await region("Chart").getByRole("figure", { name: "cpu" }).waitFor();

  await page.goto(`${demo.dashboard}#incident=gone&namespace=default&source=${source}`);
  await region("Incident").getByText("This incident cannot be shown").waitFor();
  await region("Incident").getByRole("link", { name: source }).waitFor();
});

test("a finished replay's chart shows its history, and zooming fetches finer history", async (t) => {
  const graph = await (await fetch(new URL("../status", demo.dashboard))).json();
  const { name } = graph.sources.find(({ labels }) => labels.demo === "merged");
  const { page, region, plot } = await open(t, chartOf(name));
  const whole = region("Chart").getByText("2021-03-01 05:30:00 to 20:29:00 UTC+5:30");
  await whole.waitFor();
  await region("Chart").getByText(/4 or more flagged/).waitFor();
  for (const host in troubles) await plot("cpu").getByText(host, { exact: true }).waitFor();
  assert.equal(await page.getByText("Waiting for a sample").count(), 0);

  const thinned = region("Chart").getByText("The history is thinned");
  await thinned.waitFor();
  await drag(page, plot("cpu").getByRole("application"), 0.25, 0.4);
  await thinned.waitFor({ state: "detached" });
  await region("Chart").getByText(/3 flagged/).waitFor();
  await page.getByRole("button", { name: "Zoom out" }).click();
  await whole.waitFor();
});

test("a chart draws awkward streams as they are", async (t) => {
  const at = (seconds) => longAgo + 1000 * seconds;
  const first = (i) => `time,tags,tiny,large,sparse\n${row(at(i), "", i % 4 ? 0.0004 : 0.0001, 8e9 + 100 * (i % 5), i % 2 ? "NaN" : 5 + (i % 3))}`;
  const both = (i) => `${first(i)}time,tags,other\n${row(at(i) + 1, "", 7)}`;
  const { send } = await serve(t, "awkward", rows(100, (i) => (i < 40 || i >= 60 ? both(i) : "")));
  const { page, region, plot } = await open(t, chartOf("awkward"));
  const shown = () => region("Chart").getByRole("figure").evaluateAll((figures) => figures.map(({ ariaLabel }) => ariaLabel));
  await region("Chart").getByText("2021-03-01 05:30:00 to 05:31:39 UTC+5:30").waitFor();

  await t.test("an outage is a gap, and a value in every second row is a line", async () => {
    for (const metric of ["large", "sparse"]) await eventually(() => drawn(plot(metric), 0.21, 0.5, 0.81), ["line", "", "line"]);
  });
  await t.test("small values are not 0, close ticks differ, and times have seconds and a zone", async () => {
    await plot("tiny").getByText("0.0004", { exact: true }).waitFor();
    await plot("tiny").getByText("2021-03-01 05:31:39 UTC+5:30").waitFor();
    const labels = (metric) => plot(metric).locator("canvas").evaluate(({ valueLabels }) => valueLabels);
    assert.ok((await labels("tiny")).includes("0.0004"));
    assert.deepEqual(await labels("large"), ["8G", "8.0000002G", "8.0000004G"]);
  });
  await t.test("all plots have one cursor", async () => {
    await plot("tiny").getByRole("application").hover();
    await plot("large").getByText("no value").waitFor();
    await page.mouse.move(0, 0);
  });
  await t.test("a late sample erases nothing, and alternating headers flip nothing", async () => {
    send(first(50) + both(100));
    await region("Chart").getByText("05:30:00 to 05:31:40").waitFor();
    assert.deepEqual(await shown(), ["tiny", "large", "sparse"]);
    await eventually(() => drawn(plot("large"), 0.21, 0.45, 0.5, 0.55, 0.81), ["line", "", "line", "", "line"]);
    await region("Chart").getByText("Metrics").click();
    await page.getByLabel("Filter metrics").fill("oth");
    await page.getByRole("checkbox", { name: "other" }).check();
    await eventually(shown, ["tiny", "large", "sparse", "other"]);
  });
});

test("a chart says what it leaves out", async (t) => {
  const hosts = rows(103, (i) => row(longAgo, `host=h${i}`, i));
  await serve(t, "crowded", `time,tags,load\n${hosts}${rows(20_000, (i) => row(longAgo + 1000 * (i + 1), "host=h0", i % 9))}`);
  const { region } = await open(t, chartOf("crowded"));
  await region("Chart").getByText("more than 100 series. The chart leaves out the others, which have sent 3 samples").waitFor();
  await region("Chart").getByText("dropped the oldest 10,001 samples").waitFor();
});

test("a chart works with the history off; a stream's end is no alarm, and is told until it is over", async (t) => {
  const { server, hangUp } = await serve(t, "fickle", `time,tags,load\n${rows(10, (i) => row(longAgo + 1000 * i, "", i))}`);
  const { region, plot } = await open(t, chartOf("fickle"), { answer: ({ pathname }) => pathname.endsWith("/history") && { value: { history: null, enabled: false } } });
  await plot("load").waitFor();
  await region("Chart").getByText("The history is off").waitFor();
  const end = (client) => client.end();
  server.on("connection", end);
  hangUp();
  const ended = await region("Chart").getByText("The source has ended its stream").elementHandle();
  for (let attempt = 0; attempt < 2; attempt++) await once(server, "connection");
  assert.ok(await ended.evaluate(({ isConnected }) => isConnected), "the notice went away between attempts");
  assert.equal(await region("Chart").locator("p.failing").count(), 0);
  server.off("connection", end);
  await ended.waitForElementState("hidden");
});

test("says why there is nothing to show, passes on a warning, and pages", async (t) => {
  const real = await stored("");
  let reply;
  const answer = ({ pathname, searchParams }) => pathname === "/v1/incidents" && { value: { incidents: [], nextPageToken: "", enabled: true, warning: "", ...reply(searchParams) } };
  reply = () => ({ enabled: false });
  const { page, listed } = await open(t, { incident: "any", namespace: "default", source: "db-9" }, { answer });
  await page.getByText("history.enabled=true").waitFor();
  assert.equal(await page.getByRole("link", { name: "db-9" }).getAttribute("href"), "#view=pipelines&namespace=default&source=db-9");

  reply = () => ({ warning: "The disk is full." });
  await page.getByRole("link", { name: "Incidents" }).click();
  await page.reload();
  await page.getByText("No incidents yet").waitFor();
  await page.getByText("The disk is full.").waitFor();

  reply = (query) => (query.get("pageToken") === "second" ? { incidents: real.slice(1) } : { incidents: real.slice(0, 1), nextPageToken: "second" });
  await page.reload();
  await page.getByRole("button", { name: "Older page" }).click();
  await eventually(() => summaries(listed), firstIncidents.slice(1));
  await page.getByRole("button", { name: "Newer page" }).click();
  await eventually(() => summaries(listed), firstIncidents.slice(0, 1));
});

test("after a restart each incident is there once, and a new one moves nothing", async (t) => {
  // The incident of db-2 can now only come from the store. The others' new ones show when their files have been played again.
  rmSync(join(data, "db-2.csv"));
  writeFileSync(join(data, "db-1.csv"), recording(900, markedTag, { ...troubles["db-1"], 700: "cpu" }));
  writeFileSync(join(data, `${markedHost}.csv`), recording(900, markedTag, { ...troubles[markedHost], 750: "cpu" }));
  await demo.restart();
  const all = [`${markedHost} 18:00:00`, "db-1 17:10:00", ...firstIncidents];
  const { region, plot, listed } = await open(t, { view: "incidents" });
  await eventually(() => summaries(listed), all);
  await listed.filter({ hasText: "db-2" }).click();
  await region("Incident").getByRole("heading", { name: "cpu on db-2" }).waitFor();
  await eventually(async () => (await drawn(plot("cpu"), 0.1))[0].includes("line"), true);

  const place = await plot("cpu").boundingBox();
  const { server, send } = await serve(t, "db-3", recording(805, "host=db-3", { 800: "cpu" }), { labels: { demo: "raw" }, toFirst: true });
  await listed.filter({ hasText: "db-3" }).getByText("Open").waitFor();
  assert.deepEqual(await summaries(listed), ["db-3 18:50:00", ...all]);
  await region("Incident").getByRole("heading", { name: "cpu on db-2" }).waitFor();
  assert.deepEqual(await plot("cpu").boundingBox(), place);

  await t.test("its source's chart opens with the history, and goes on live", async () => {
    const tailed = once(server, "connection");
    await listed.filter({ hasText: "db-3" }).click();
    await region("Incident").getByRole("link", { name: "db-3" }).click();
    await region("Chart").getByText("2021-03-01 05:30:00 to 18:54:00").waitFor();
    await tailed;
    send(`time,tags,cpu\n${rows(200, (i) => row(longAgo + (805 + i) * minute, "host=db-3", 20 + (i % 7)))}`);
    await region("Chart").getByText("2021-03-01 05:30:00 to 22:14:00").waitFor();
    await eventually(() => drawn(plot("cpu"), 0.1, 0.8, 0.9), ["line", "line", "line"]);
  });
});
