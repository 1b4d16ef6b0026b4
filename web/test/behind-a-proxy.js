// The page's side of tests/access/browser_test.go, which runs it, and has the cluster and the proxy.
import assert from "node:assert/strict";
import { launchBrowser } from "./browser.js";

const [proxy, awkward] = process.argv.slice(2);
const order = (what) => fetch(`${proxy}/test/${what}`, { method: "POST" });

const browser = await launchBrowser();
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(90_000);
  const shown = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();

  await page.goto(`${proxy}/tools/bitflow/dashboard/`);
  await shown(awkward);
  assert.equal(await page.locator("main img, section img").count(), 0);

  await page.evaluate(() => {
    globalThis.alerts = [];
    const note = () => globalThis.alerts.push(...[...document.querySelectorAll("[role=alert]")].map((alert) => alert.textContent));
    new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
  });
  await Promise.all([page.waitForEvent("websocket"), order("expire")]);
  await order("second");
  await shown("second-host");
  assert.deepEqual(await page.evaluate(() => globalThis.alerts), []);
  assert.doesNotMatch(await page.content(), /their-host/);

  await page.getByRole("link", { name: "Pipelines", exact: true }).first().click();
  await page.getByRole("region", { name: "Pipelines" }).getByText("1/1 ready").waitFor();
} finally {
  await browser.close();
}
