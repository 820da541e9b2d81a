// Uses the audit page in Chromium as a privacy officer would. tests/it/viewer.rs fills the log.
// usage: node viewer.mjs NODE_MODULES LINK SCENARIO

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const [modules, link, scenario] = process.argv.slice(2);
const { chromium } = createRequire(import.meta.url)(path.join(modules, "playwright-core"));

const scenarios = {
  async everything(page) {
    await page.getByText(/Intact · \d+ records/).waitFor();
    assert.ok(!page.url().includes("token"));
    assert.match(await page.locator(".legend").innerText(), /EMAIL\s+2\s+PHONE\s+1/);
    assert.ok((await page.locator(".bar span").count()) >= 2);
    assert.match(await page.locator("#flows").innerText(), /EMAIL\s+.*save\s+1/);

    const cards = page.locator("#timeline .call");
    assert.equal(await cards.count(), 25);
    assert.match(await cards.first().innerText(), /Refused[^]*\[EMAIL_9\]/);
    await page.getByRole("button", { name: "Older" }).click();
    await page.getByText("Page 2").waitFor();
    assert.ok(await page.getByRole("button", { name: "Older" }).isDisabled());
    // 30 fillers, 4 other calls, the handshake and the list of tools.
    assert.equal(await cards.count(), 36 - 25);
    const [call, result] = await cards.filter({ hasText: "contacts" }).locator(".side").all();
    assert.deepEqual(await result.locator(".placeholder").allInnerTexts(), ["[EMAIL_1]", "[EMAIL_2]", "[PHONE_1]"]);
    const [left, right] = [await call.boundingBox(), await result.boundingBox()];
    assert.ok(left.y === right.y && left.x + left.width <= right.x);
    await result.getByRole("button", { name: "Exact bytes" }).click();
    await result.getByText('{"jsonrpc":"2.0"').waitFor();
    await page.getByRole("button", { name: "Newer" }).click();
    await page.getByText("Page 1").waitFor();

    await page.getByLabel("Search the timeline").fill("ONERROR");
    await page.keyboard.press("Enter");
    await cards.nth(1).waitFor({ state: "detached" });
    assert.ok((await cards.innerText()).includes('<img src=x onerror="document.title=1"><script>document.title=1</script>\\u{202e}'));
    assert.equal(await page.locator("main img, main script").count(), 0);
    assert.equal(await page.title(), "standin audit");
    await page.getByLabel("Search the timeline").fill("");
    await page.getByLabel("Up to").fill("2020-01-31");
    await page.getByText("No record matches.").waitFor();
    await page.getByLabel("Up to").fill("");
    await page.locator(".heat button").click();
    await page.locator("#timeline").getByText("Real values sent").waitFor();
    assert.equal(await cards.count(), 1);

    await page.getByRole("link", { name: "Find a person" }).click();
    await page.getByLabel("Value to look for").fill("iris.kemp@example.com");
    await page.keyboard.press("Enter");
    await page.getByText("Never in clear.").waitFor();
    await page.locator("article", { hasText: "Sent to tools" }).getByRole("button").click();
    await page.locator("#person-result").getByText("Real values sent").waitFor();

    assert.ok(!(await page.content()).includes("eli.roth"));
    await page.getByRole("link", { name: "Read an answer" }).click();
    await page.getByLabel("The model's answer").fill("Mailed \\[EMAIL\\_2\\], not [EMAIL_7]. <b>");
    await page.getByRole("button", { name: "Reveal, and record it" }).click();
    assert.equal(await page.locator(".answer").innerText(), "Mailed eli.roth@example.com, not [EMAIL_7]. <b>");
    await page.getByRole("button", { name: "Hide again" }).click();
    assert.ok(!(await page.content()).includes("eli.roth"));

    await page.getByRole("link", { name: "Integrity" }).click();
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download a checkpoint").click()]);
    const { checkpoint } = JSON.parse(readFileSync(await download.path(), "utf8"));
    assert.ok((await page.locator("#extent").innerText()).includes(checkpoint.key));
    await page.reload();
    await page.getByText("Intact.").waitFor();
  },

  async tamperedAndForbidden(page) {
    await page.getByRole("status").getByText("The log was altered").click();
    await page.getByText("record 1:1 was edited").waitFor();
    await page.getByRole("link", { name: "Read an answer" }).click();
    await page.getByText("The policy forbids revealing values.").waitFor();
    assert.ok(await page.getByRole("button", { name: "Reveal, and record it" }).isDisabled());
  },
};

const browser = await chromium.launch({
  executablePath: process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, "chromium")).find(existsSync),
  args: ["--disable-gpu", "--disable-quic"],
});
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  const faults = [];
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => new URL(request.url()).origin === new URL(link).origin || faults.push(request.url()));
  await page.goto(link);
  await scenarios[scenario](page);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
