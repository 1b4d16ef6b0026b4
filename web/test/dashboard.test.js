// The Pipelines view. These tests share one demo and run in order. SCREENSHOTS=FOLDER keeps a picture of each view.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Demo } from "./demo.js";

const demo = new Demo();
before(async () => {
  await demo.start();
  demo.kubectl("create", "-f", "../deploy/crds/ndb");
  demo.kubectl("wait", "--for=condition=Established", "-f", "../deploy/crds/ndb");
});
after(() => demo.stop());

/** Nothing listens there. */
const nowhere = "tcp://127.0.0.1:9";

const phone = { width: 375, height: 667 };

const running = (...args) => ({ spec: { containers: [{ name: "main", image: "bitflow-step", args }] } });

/** Opens the dashboard. The test fails if the page throws, reloads, or asks anyone but the gateway. */
async function open(t, { address = "", ...options } = {}) {
  const page = await demo.browser.newPage({ viewport: { width: 1560, height: 820 }, ...options });
  page.setDefaultTimeout(Number(process.env.PATIENCE_MILLIS ?? 90_000));
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(new URL(demo.dashboard).origin) || faults.push(request.url()));
  await page.goto(`${demo.dashboard}#view=pipelines${address}`);
  page.on("load", () => faults.push("the page was loaded again"));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  const region = (name) => page.getByRole("region", { name, exact: true });
  return {
    page,
    region,
    panel: page.getByRole("complementary", { name: "Details" }),
    /** Waits until the graph has that many arrows. */
    arrows: (count) => page.waitForFunction((count) => document.querySelectorAll(".edge").length === count, count),
    card: (name) => region("Pipelines").getByRole("button", { name }),
    shoot: (name) => process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) }),
  };
}

/** Serves a sample every 100 ms. */
async function serveSamples(t) {
  const server = createServer((client) => {
    client.on("error", () => client.destroy()).write("time,tags,load\n");
    const timer = setInterval(() => client.write(`${new Date().toISOString().replace("T", " ").slice(0, -1)},host=db-1,1\n`), 100);
    client.on("close", () => clearInterval(timer));
    t.after(() => client.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return `tcp://127.0.0.1:${server.address().port}`;
}

function removeAfter(t, ...objects) {
  t.after(() => demo.kubectl("delete", "--wait=false", ...objects));
}

test("shows the graph, and explains a new source", async (t) => {
  const { page, region, card, arrows, shoot } = await open(t);
  for (const name of ["2 sources, ok", "detect, ok", "merge, ok", "sink, ok"]) await card(name).waitFor();
  await arrows(3);
  await region("Node budgets").getByText(/\d+m of \d+m/).first().waitFor();

  await demo.addSource("db-1", { demo: "raw", role: "database" }, await serveSamples(t));
  removeAfter(t, "bso/db-1");
  await card("3 sources, ok").waitFor();
  await region("Sources").getByRole("button", { name: "db-1", exact: true }).click();
  await region("Explanation").getByText("Step detect takes source db-1", { exact: true }).waitFor();
  await region("Chart").waitFor();
  await region("Explanation").getByRole("button", { name: "detect" }).click();
  await region("Explanation").getByText(/takes source db-1: pod detect-\w+ runs on node-/).waitFor();
  await region("Checks and nodes").getByText(/budget \d+m CPU/).first().waitFor();
  await region("Log").getByText("Log of detect").waitFor();
  assert.equal(await region("Chart").count(), 0);

  await card("Members of detect").click();
  await card("detect for db-1, ok").and(page.locator("[aria-current=true]")).waitFor();
  await shoot("explanation");
});

test("a search leads to the end of the pipeline, and is in the address with the open cards", async (t) => {
  const { page, card, arrows } = await open(t);
  await page.getByLabel("Search").fill("collector-node-1");
  for (const name of ["collector-node-1, ok", "merge, ok", "sink, ok"]) await card(name).waitFor();
  await card("Members of detect").click();
  const [pod] = /detect-\w+/.exec(await card("detect for collector-node-1").innerText());

  const linked = await open(t, { address: new URL(page.url()).hash.replace("#view=pipelines", "") });
  await linked.card("detect for collector-node-1").waitFor();
  assert.equal(await linked.page.getByLabel("Search").inputValue(), "collector-node-1");
  assert.equal(await linked.card("detect for collector-node-2").count(), 0);

  await page.getByLabel("Search").fill("no-such=label");
  await page.getByText("No source, step or pod fits “no-such=label”").waitFor();
  await page.getByLabel("Search").fill(pod);
  await card("detect for collector-node-1").waitFor();
  await arrows(3);

  await page.getByLabel("Search").fill("");
  await page.getByRole("button", { name: "demo=merged" }).click();
  await arrows(1);
  await page.goBack();
  await card("detect for collector-node-2").waitFor();
  assert.notEqual(await page.getByLabel("Search").inputValue(), "demo=merged");
});

test("works with the keyboard alone, in both themes", async (t) => {
  const { page, region, card, panel, arrows } = await open(t);
  await card("merge, ok").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("demo=merged");
  await arrows(1);

  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await region("Explanation").getByText(/^Step merge takes/).waitFor();
  await panel.and(page.locator(":focus")).waitFor();
  await page.keyboard.press("Escape");
  await panel.waitFor({ state: "detached" });
  await card("merge, ok").and(page.locator(":focus")).waitFor();

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  for (const key of ["Shift+Tab", "Shift+Tab", "Enter"]) await page.keyboard.press(key);
  await page.getByRole("button", { name: "Light theme" }).waitFor();
  assert.notEqual(await background(), light);
});

test("counts pods in trouble, lists them first, and shows a crash with its log", async (t) => {
  const addWeb = (n) => demo.addSource(`web-${n}`, { role: "web", host: `web-${n}` }, nowhere);
  await addWeb(1);
  const outputs = [{ name: "out", url: "tcp://:9000", labels: { role: "limited" } }];
  await demo.addStep("limited", { ingest: [{ key: "role", value: "web" }], maxPods: 1, outputs, template: running("merge", "--out", "listen://:9000") });
  await demo.addStep("behind", { ingest: [{ key: "role", value: "limited" }, { key: "host", value: "web-9" }] });
  await demo.addStep("crashing", { ingest: [{ key: "host", value: "web-1" }, { key: "role", value: "web" }], template: running("detect", "--<b>no-such-flag") });
  removeAfter(t, "bst/limited", "bst/behind", "bst/crashing");

  const { page, region, card, panel, arrows, shoot } = await open(t, { address: "&search=role=web" });
  await card("limited, ok").waitFor();
  for (let n = 2; n <= 15; n++) await addWeb(n);
  const rows = region("Pods in trouble").locator(".rows > li");
  await rows.nth(0).getByText("1 failing: ContainerExited").waitFor();
  await rows.nth(1).getByText("14 waiting: MaxPodsReached").waitFor();
  await rows.nth(1).getByRole("button", { name: "web-15" }).waitFor();
  await rows.nth(2).getByText("its input has to come from step limited first").waitFor();
  await card("15 waiting").and(page.locator(".chip")).waitFor();
  await card(/^limited, /).getByText("14 waiting: spec.maxPods is 1").waitFor();
  await arrows(4);

  await card(/^behind, /).click();
  await region("Checks and nodes").getByText("once their pods run").first().waitFor();
  assert.equal(await panel.getByRole("listitem").filter({ hasText: "spec.ingest" }).getByRole("img", { name: "yes" }).count(), 2);

  await rows.nth(0).getByRole("button", { name: "web-1" }).click();
  await region("Explanation").getByText(/exited with code \d/).waitFor();
  await region("Log").locator("pre").getByText("<b>no-such-flag").first().waitFor();
  await shoot("troubles");

  await card("Members of limited").click();
  const [well, waiting] = [card(/^limited for .*, ok/), card(/^limited for .*, waiting/)];
  await waiting.nth(13).waitFor();
  const tops = (cards) => cards.evaluateAll((all) => all.map((card) => card.getBoundingClientRect().top));
  assert.ok(Math.max(...(await tops(waiting))) < (await tops(well))[0], "those that wait come first");
  await shoot("members");
});

test("a step that is made invalid keeps its arrows", async (t) => {
  const { card, arrows } = await open(t, { address: "&search=collector-node-1" });
  const select = (step, value) => demo.kubectl("patch", "bst", step, "--type=merge", "-p", { spec: { ingest: [{ key: "demo", ...value }] } });
  await arrows(3);
  for (const step of ["detect", "merge"]) select(step, { value: "(", check: "regex" });
  for (const name of ["detect, failing", "merge, failing", "sink, ok", "collector-node-1, ok"]) await card(name).waitFor();
  await arrows(3);
  select("detect", { value: "raw" });
  select("merge", { value: "scored" });
  await card("merge, ok").waitFor();
});

test("lists every near miss, from the step and from the source", async (t) => {
  for (let n = 1; n <= 12; n++) await demo.addSource(`slip-${n}`, { team: "Payments", Zone: "east" }, nowhere);
  await demo.addStep("payments", { ingest: [{ key: "team", value: "payments" }, { key: "zone", value: "east" }] });
  const { region, shoot } = await open(t, { address: "&step=payments&namespace=default", colorScheme: "dark" });
  await region("Explanation").getByRole("button", { name: "Show 2 more" }).click();
  await region("Explanation").getByText("Zone=east differs only in case").nth(11).waitFor();
  await shoot("near-misses");

  await region("Sources").getByRole("button", { name: "slip-9", exact: true }).click();
  await region("Explanation").getByText("No step takes source slip-9").waitFor();
  await region("Explanation").getByRole("listitem").filter({ hasText: "payments" }).getByText("team=Payments differs").waitFor();
});

test("shows markup as text, and errors where they occur", async (t) => {
  const markup = "<img src=x onerror=alert(1)><b>bold</b>";
  await demo.addSource("marked", { role: "markup" }, `${nowhere}/${markup}`);
  await demo.addSource("unlabelled", {}, nowhere);
  await demo.addStep("broken", { ingest: [{ key: "role", value: `${markup}(`, check: "regex" }] });
  removeAfter(t, "bst/broken", "bso/marked", "bso/unlabelled");

  const { page, region, card, shoot } = await open(t);
  await region("Sources").getByText(markup).waitFor();
  await region("Sources").getByText("at least one label is required").waitFor();
  await card("broken, failing").getByText(markup).click();
  await region("Explanation").getByText(markup).first().waitFor();
  await page.getByLabel("Source", { exact: true }).fill(markup);
  await page.keyboard.press("Enter");
  await region("Explanation").getByText(`there is no source "${markup}"`).waitFor();
  assert.equal(await page.locator("main img, aside img, b").count(), 0);
  await shoot("errors");
});

test("shows connectivity, and a region's last reset after it has recovered", async (t) => {
  await demo.addSource("edge-1", { role: "edge" }, await serveSamples(t));
  await demo.addSource("edge-2", { role: "edge" }, nowhere);
  await demo.addStep("gather", { type: "all-to-one", agent: true, ingest: [{ key: "role", value: "edge" }], template: running("merge", "--out", "file:///dev/null") });
  await demo.addRegion("edges", { startStep: "gather" });
  removeAfter(t, "bre/edges", "bst/gather");

  const { region, card, shoot } = await open(t, { address: "&search=role=edge" });
  const row = region("Regions").getByRole("listitem").filter({ hasText: "edges" });
  await card(/^gather, /).getByText("1 Partial").waitFor();
  await region("Pods in trouble").getByText(/edge-2/).waitFor();
  await row.getByText("Started").waitFor();

  demo.kubectl("delete", "bso", "edge-2");
  await row.getByText("Processing").waitFor();
  demo.kubectl("delete", "pod", "-l", "bitflow-analysis-step=gather");
  await row.getByText(/Last reset less than a minute ago, to checkpoint \d+: pod gather-\w+ /).waitFor();
  await row.getByText("Processing").waitFor();
  await shoot("regions");

  demo.signal("bitflow-coordinator", "SIGKILL");
  await (await open(t)).region("Regions").getByText(/Last reset .*: pod gather-/).waitFor();
});

test("shows workflows, and every function that is broken", async (t) => {
  const names = ["rate", "judge", "page"];
  const flows = names.map((name, i) => ({ name, function: name, role: ["start", undefined, "end"][i], outputs: names.slice(i + 1, i + 2) }));
  await demo.addWorkflow("alert", flows);
  removeAfter(t, "workflow/alert");
  const { region, shoot } = await open(t, { address: "&search=sink" });
  await region("Workflows").getByText("has no function").waitFor();

  for (const name of names) demo.addFunction(name, "def handler(:\n");
  await region("Workflows").getByText('functions "judge", "page", "rate" cannot run').waitFor();
  await region("Workflows").getByText("rate calls rate → judge").waitFor();
  await region("Functions").getByText("SyntaxError").nth(2).waitFor();
  await region("Functions").getByText("3 failing").waitFor();
  await shoot("workflows");
});

// No manager runs, so the test writes each status in its place.
test("shows databases, and what is being done to them", async (t) => {
  const { region, shoot } = await open(t, { address: "&search=sink" });
  await region("Node budgets").getByText("node-1").waitFor();
  assert.equal(await region("Databases").count(), 0);

  demo.kubectl("create", "-f", "../examples/ndb.yaml");
  await demo.create("ndbbackups", { kind: "NdbBackup", metadata: { name: "nightly" }, spec: { cluster: "demo" } }, "mysql.oracle.com/v1alpha1");
  const report = (object, reason, message, status) => {
    const conditions = [{ type: "Ready", status: "False", reason, message, lastTransitionTime: "2026-01-01T00:00:00Z" }];
    demo.kubectl("patch", object, "--subresource=status", "--type=merge", "-p", { status: { conditions, ...status } });
  };
  report("ndb/demo", "Updating", "restarting data node 3", { managementNodes: "2/2", dataNodes: "1/2", sqlNodes: "2/2" });
  report("ndbbackup/nightly", "Failed", "the bucket refused", { phase: "Failed" });

  await region("Databases").getByText("5 of 6 nodes up").waitFor();
  await region("Databases").getByText(/^restarting data node 3/).waitFor();
  await region("Backups and restores").getByText("the bucket refused").waitFor();
  await region("Databases").getByText("Conditions").click();
  await region("Databases").getByText("Ready is False").waitFor();
  await shoot("databases");
});

test("fits a phone, cuts no name, and says in words that a node is over budget", async (t) => {
  const long = (middle) => `production-eu-central-1-payments-${middle}-primary-database-exporter`;
  for (const middle of ["blue", "green"]) await demo.addSource(long(middle), { role: "long" }, nowhere);
  await demo.addStep("long", { ingest: [{ key: "role", value: "long" }], maxPods: 0 });
  demo.kubectl("annotate", "nodes", "--all", "bitflow-resource-limit=0.0001");
  t.after(() => demo.kubectl("annotate", "nodes", "--all", "bitflow-resource-limit-"));

  for (const viewport of [{ width: 900, height: 700 }, phone]) {
    const { page, region, card, panel, shoot } = await open(t, { viewport, address: "&search=role=long" });
    await card("Members of 2 sources").click();
    await card(long("green")).waitFor();
    const cut = await page.locator(".card").evaluateAll((cards) => cards.filter((card) => card.scrollHeight > card.clientHeight || card.scrollWidth > card.clientWidth).length);
    assert.equal(cut, 0, "cards whose text does not fit");
    await shoot(`names-${viewport.width}`);

    await page.getByLabel("Search").fill("");
    await region("Node budgets").getByText("over budget").first().waitFor();
    await card("Members of sink").click();
    await card(/^sink for/).click();
    await region("Checks and nodes").getByText("chosen, but over its budget by").waitFor();
    await shoot(`panel-${viewport.width}`);

    await region("Sources").getByRole("button", { name: long("blue"), exact: true }).click();
    await region("Explanation").getByText(`Step long takes source ${long("blue")}`).waitFor();
    const { x, y, width, height } = await panel.boundingBox();
    assert.ok(x >= 0 && y >= 0 && x + width <= viewport.width && y + height <= viewport.height + 1, "the panel is on the screen");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), viewport.width);
    await page.getByLabel("Close details").click();
    await region("Node budgets").scrollIntoViewIfNeeded();
    await shoot(`nodes-${viewport.width}`);
  }
});

test("stays usable with 10,000 sources", async (t) => {
  await demo.addStep("fleet", { ingest: [{ key: "role", value: "fleet" }], maxPods: 0 });
  let next = 0;
  const addSources = async () => {
    for (let n; (n = next++) < 10_000; ) await demo.addSource(`machine-${n}`, { role: "fleet", host: `h${n}` }, nowhere);
  };
  await Promise.all(Array.from({ length: 16 }, addSources));

  const { page, region, card, shoot } = await open(t, { address: "&search=role=fleet" });
  await card("Members of 10000 sources").click();
  await card("9975 more").waitFor();
  await region("Pods in trouble").getByText("10,000 waiting: MaxPodsReached").waitFor();
  assert.ok((await page.locator("*").count()) < 1000, "the page should not grow with the sources");
  await shoot("fleet");

  await page.getByLabel("Search").fill("host=h987");
  await region("Sources").getByRole("heading", { name: "Sources 1", exact: true }).waitFor();
  await card(/^machine-987, ok/).last().click();
  await page.getByLabel("Step", { exact: true }).fill("fleet");
  await page.keyboard.press("Enter");
  await region("Explanation").getByText(/takes source machine-987:.*spec.maxPods is 0/).waitFor();
});
