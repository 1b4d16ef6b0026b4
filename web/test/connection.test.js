// The page's one connection, against the demo.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { Demo } from "./demo.js";

const demo = new Demo();
before(() => demo.start());
after(() => demo.stop());

async function open(t, context, hash) {
  const page = await context.newPage();
  t.after(() => page.close());
  page.setDefaultTimeout(60_000);
  const seen = { sockets: 0, received: [], requests: [] };
  page.on("request", (request) => request.url().includes("/v1/") && seen.requests.push(request.url()));
  page.on("websocket", (socket) => {
    seen.sockets++;
    socket.on("framereceived", ({ payload }) => seen.received.push(JSON.parse(payload)));
  });
  await page.goto(`${demo.dashboard}#view=pipelines${hash}`);
  return { page, seen };
}

const chart = "&namespace=default&source=collector-node-1";
const status = (page, text) => page.locator("header").getByRole("status").filter({ hasText: text }).waitFor();

test("a seventh tab with a chart works, and each has one connection", async (t) => {
  const context = await demo.browser.newContext();
  for (let tab = 0; tab < 7; tab++) {
    const { page, seen } = await open(t, context, chart);
    await page.locator("canvas").first().waitFor();
    assert.deepEqual([seen.sockets, seen.requests], [1, []]);
  }
});

test("a change arrives as a patch", async (t) => {
  const { page, seen } = await open(t, demo.browser, "");
  await page.getByText("collector-node-1").first().waitFor();
  const whole = JSON.stringify(seen.received.find(({ value }) => value?.vertices));
  await demo.addSource("newcomer", { role: "none" }, "tcp://127.0.0.1:1");
  await page.getByText("newcomer").first().waitFor();
  const update = seen.received.find((message) => JSON.stringify(message).includes("newcomer"));
  assert.ok(update.patch && JSON.stringify(update).length < whole.length / 2, JSON.stringify(update));
});

test("a gateway that stalls is noticed, and leaves no trace once it is back", async (t) => {
  const { page } = await open(t, demo.browser, chart);
  await page.locator("canvas").first().waitFor();
  demo.signal("bitflow-gateway", "SIGSTOP");
  try {
    await status(page, "Disconnected");
    await demo.addSource("meanwhile", { role: "none" }, "tcp://127.0.0.1:1");
  } finally {
    demo.signal("bitflow-gateway", "SIGCONT");
  }
  await status(page, "Live");
  await page.getByText("meanwhile").first().waitFor();
  await page.getByRole("alert").waitFor({ state: "detached" });
});

test("a service that is away is named in plain words", async (t) => {
  const { page } = await open(t, demo.browser, "");
  await page.getByText("collector-node-1").first().waitFor();
  demo.signal("bitflow-matcher", "SIGSTOP");
  try {
    await demo.addSource("unheard", { role: "none" }, "tcp://127.0.0.1:1");
    const alert = page.getByRole("alert").filter({ hasText: "the matcher did not answer" });
    assert.doesNotMatch(await alert.textContent(), /rpc|desc =|transport|context|keepalive/);
  } finally {
    demo.signal("bitflow-matcher", "SIGCONT");
  }
  await page.getByText("unheard").first().waitFor();
  await page.getByRole("alert").waitFor({ state: "detached" });
});
