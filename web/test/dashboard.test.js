// These tests share one demo and run in order. SCREENSHOTS=FOLDER keeps a picture of each view.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Demo } from "./demo.js";

const demo = new Demo();
before(() => demo.start());
after(() => demo.stop());

/** Nothing listens there. */
const nowhere = "tcp://127.0.0.1:9";

/** Opens the dashboard. The test fails if the page throws, reloads, or asks anyone but the gateway. */
async function open(t, options = {}) {
  const page = await demo.browser.newPage({ viewport: { width: 1560, height: 820 }, ...options });
  page.setDefaultTimeout(90_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(new URL(demo.dashboard).origin) || faults.push(request.url()));
  await page.goto(demo.dashboard);
  page.on("load", () => faults.push("the page was loaded again"));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  const region = (name) => page.getByRole("region", { name, exact: true });
  return {
    page,
    region,
    card: (name) => region("Pipelines").getByRole("button", { name }),
    shoot: (name) => process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) }),
  };
}

/** Serves a wave with one spike, which is flagged, and then a sample every 100 ms. */
async function serveRecording(t) {
  const server = createServer((client) => {
    let count = 0;
    const start = Date.now() - 500_000;
    const send = () => {
      const time = new Date(start + 1000 * count).toISOString().replace("T", " ").slice(0, -1);
      const anomaly = Number(++count === 330);
      const load = 40 + 8 * Math.sin(count / 14) + ((count * 7919) % 13) / 3 + 45 * anomaly;
      client.write(`${time},host=db-1,${load.toFixed(2)},${anomaly}\n`);
    };
    client.on("error", () => client.destroy()).write("time,tags,load,anomaly\n");
    while (count < 420) send();
    const timer = setInterval(send, 100);
    client.on("close", () => clearInterval(timer));
    t.after(() => client.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return `tcp://127.0.0.1:${server.address().port}`;
}

test("shows the graph, a new source, its explanation and a moving chart", async (t) => {
  const { page, region, card, shoot } = await open(t);
  for (const name of ["2 sources, ok", "detect, ok", "merge, ok", "sink, ok"]) await card(name).waitFor();
  assert.equal(await region("Pipelines").locator(".edge").count(), 3);
  await region("Node budgets").getByText(/\d+m of 1600m/).first().waitFor();

  await demo.addSource("db-1", { demo: "raw", role: "database" }, await serveRecording(t));
  await card("3 sources, ok").waitFor();
  await region("Sources").getByRole("button", { name: "db-1", exact: true }).click();
  await page.getByLabel("Step").fill("detect");
  await page.keyboard.press("Enter");
  await region("Explanation").getByText(/takes source db-1: pod detect-\w+ runs on node-/).waitFor();
  await region("Explanation").getByText(/budget 1600m CPU/).first().waitFor();

  const canvas = await region("Chart").locator("canvas").elementHandle();
  const picture = await canvas.evaluate((element) => element.toDataURL());
  await page.waitForFunction(([element, earlier]) => element.toDataURL() !== earlier, [canvas, picture]);

  await card("Members of detect").click();
  await card(/^detect-\w+, ok/).nth(2).waitFor();
  await shoot("explanation");
});

test("marks anomalies in a chart", async (t) => {
  await demo.addSource("flagged", { role: "recording" }, await serveRecording(t));
  const { page, region, shoot } = await open(t, { colorScheme: "dark" });
  await region("Sources").getByRole("button", { name: "flagged", exact: true }).click();
  await region("Chart").getByText("● 1 flagged").waitFor();
  // The dark theme's red, which nothing else in a chart has.
  await page.waitForFunction(() => {
    const canvas = document.querySelector("canvas");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.some((red, i) => i % 4 === 0 && red === 0xff && data[i + 1] === 0x7f && data[i + 2] === 0x7a);
  });
  await shoot("dark");
});

test("works with the keyboard alone, in both themes", async (t) => {
  const { page, region, card } = await open(t);
  await card("merge, ok").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("no-such=label");
  await region("Pipelines").getByText("Nothing has “no-such=label”").waitFor();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type("demo=merged");
  await card("sink, ok").waitFor();
  assert.equal(await card("detect, ok").count(), 0);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await page.getByRole("button", { name: "Light theme" }).waitFor();
  assert.notEqual(await background(), light);

  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await region("Explanation").getByText(/^Step merge takes/).waitFor();
  await page.keyboard.press("Escape");
  await region("Explanation").waitFor({ state: "detached" });
});

test("shows markup as text, and errors where they occur", async (t) => {
  const markup = "<img src=x onerror=alert(1)><b>bold</b>";
  await demo.addSource("marked", { role: "markup" }, `${nowhere}/${markup}`);
  await demo.addSource("unlabelled", {}, nowhere);
  await demo.addStep("broken", { ingest: [{ key: "role", value: `${markup}(`, check: "regex" }] });

  const { page, region, card, shoot } = await open(t);
  await region("Sources").getByText(markup).waitFor();
  await region("Sources").getByText("at least one label is required").waitFor();
  await card("broken, failing").getByText(markup).click();
  await region("Explanation").getByText(markup).first().waitFor();
  await page.getByLabel("Source", { exact: true }).fill("marked");
  await page.keyboard.press("Enter");
  await region("Chart").getByText("connection refused").waitFor();
  assert.equal(await page.locator("main img, aside img, b").count(), 0);
  await shoot("errors");
});

test("shows connectivity, regions, workflows and functions", async (t) => {
  await demo.addSource("edge-1", { role: "edge" }, await serveRecording(t));
  await demo.addSource("edge-2", { role: "edge" }, nowhere);
  const template = { spec: { containers: [{ name: "main", image: "bitflow-step", args: ["merge", "--out", "listen://:9000"] }] } };
  await demo.addStep("gather", { type: "all-to-one", agent: true, ingest: [{ key: "role", value: "edge" }], template });
  await demo.addRegion("edges", { startStep: "gather" });
  demo.addFunction("rate", "def handler(params):\n    return params\n");
  await demo.addWorkflow("alert", [{ name: "judge", function: "rate", role: "start", outputs: ["tell"] }, { name: "tell", function: "page", role: "end" }]);

  const { region, card, shoot } = await open(t);
  await card(/^gather, /).getByText("1 Partial").waitFor();
  await card("Members of gather").click();
  await card(/^gather-\w+, waiting/).getByText(/^Partial · .*edge-2/).waitFor();
  await region("Regions").getByRole("listitem").filter({ hasText: "edges" }).getByText("Started").waitFor();
  await region("Workflows").getByText("has no function").waitFor();
  await region("Functions").getByText("called by alert").waitFor();

  demo.addFunction("page", "def handler(params):\n    return True\n");
  await region("Workflows").getByText("2 of 2 pods ready").waitFor();
  await region("Workflows").getByText("judge calls rate → tell").waitFor();
  await shoot("workflows");
});

test("keeps the last state while the gateway is away, and recovers", async (t) => {
  const { page, card, shoot } = await open(t);
  await card("detect, ok").waitFor();
  // The local cluster starts it again each time.
  const killing = setInterval(() => {
    try {
      demo.signal("bitflow-gateway", "SIGKILL");
    } catch {
      // It is down already.
    }
  }, 50);
  await page.getByRole("alert").getByText("last state that was seen").waitFor().finally(() => clearInterval(killing));
  await shoot("disconnected");
  assert.equal(await card("detect, ok").count(), 1);
  await page.getByRole("status").getByText("Live").waitFor();
});

test("stays usable with 10,000 sources", async (t) => {
  await demo.addStep("fleet", { ingest: [{ key: "role", value: "fleet" }], maxPods: 0 });
  let next = 0;
  const addSources = async () => {
    for (let n; (n = next++) < 10_000; ) await demo.addSource(`machine-${n}`, { role: "fleet", host: `h${n}` }, nowhere);
  };
  await Promise.all(Array.from({ length: 16 }, addSources));

  const { page, region, card, shoot } = await open(t);
  await card("Members of 10000 sources").click();
  await card("9975 more").waitFor();
  assert.ok((await page.locator("*").count()) < 1000, "the page should not grow with the sources");
  await shoot("fleet");

  await page.getByLabel("Search").fill("host=h9876");
  await card(/^machine-9876, ok/).last().click();
  await page.getByLabel("Step").fill("fleet");
  await page.keyboard.press("Enter");
  await region("Explanation").getByText(/takes source machine-9876.*spec.maxPods is 0/).waitFor();
});
