// Drives the dashboard in Chromium, for TestTheDashboardInABrowser. Its argument is a browserTour, as JSON.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");

const tour = JSON.parse(process.argv[2]);
const { chromium } = require(tour.playwright);

const release = (name) => fs.writeFileSync(path.join(tour.latches, name), "");
const pageOf = (issue) => `${tour.url}/issues/${issue.replace("#", "/")}`;
const inState = (page, state) => page.locator("#state").getByText(state, { exact: true }).waitFor();
const button = (page, name) => page.getByRole("button", { name, exact: true });

async function open(browser, options, problems) {
  const page = await (await browser.newContext(options)).newPage();
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security Policy") && problems.push(message.text()));
  await page.goto(tour.url);
  await page.getByLabel("Your name").fill("Ada");
  await page.getByLabel("Token").fill(tour.token);
  await page.keyboard.press("Enter");
  await page.locator("#needs").waitFor();
  return page;
}

async function look(page, name) {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth > innerWidth), false, `${name} scrolls sideways`);
  assert.equal(await page.locator("main :is(img, script, marquee)").count(), 0, `${name} took text for markup`);
  if (tour.screenshots) await page.screenshot({ path: path.join(tour.screenshots, `${name}.png`), fullPage: true });
}

async function tabTo(page, target) {
  for (let presses = 0; presses < 30; presses++) {
    await page.keyboard.press("Tab");
    if (await target.evaluate((element) => element === document.activeElement)) return;
  }
  assert.fail(`the keyboard never reached ${target}`);
}

async function steerWhileThePageUpdates(page) {
  await page.goto(pageOf(tour.steered));
  await page.locator("#log", { hasText: "first thought" }).waitFor();
  await button(page, "Steer").click();
  await page.getByRole("alert").getByText("write the guidance").waitFor();

  await page.locator("#cancelling summary").click();
  await page.locator("#note").click();
  await page.keyboard.type(tour.guidance.slice(0, 5));
  release("second-thought");
  await page.locator("#log", { hasText: /first thought\s+second thought/ }).waitFor();
  await page.keyboard.type(tour.guidance.slice(5));
  assert.equal(await page.locator("#note").inputValue(), tour.guidance, "an update took the focus or the text");
  assert.ok(await button(page, "Cancel this run").isVisible(), "an update closed a fold");
  await look(page, "working");

  await button(page, "Steer").click();
  await page.getByText("Your guidance goes to the next agent run").waitFor();
  await page.locator("#note").click();
  await page.keyboard.type("half a thought");
  release("plan");
  await button(page, "Approve merge").waitFor();
  await page.keyboard.type(", finished");
  assert.equal(await page.locator("#note").inputValue(), "half a thought, finished", "new sections took the focus or the text");
  await page.locator("#diff .add", { hasText: "Resolves issue" }).waitFor();
}

async function approveByKeyboard(page) {
  await page.goto(tour.url);
  await tabTo(page, page.getByRole("link", { name: `Review ${tour.approved}` }));
  await page.keyboard.press("Enter");
  await inState(page, "awaiting review");
  assert.equal(await page.locator("h1").textContent(), tour.markup);
  assert.ok((await page.locator("#diff .add").allTextContents()).includes(`+${tour.markup}\n`));
  assert.ok((await page.locator("#finding-F1 > .text").textContent()).includes(tour.markup));
  assert.equal(await page.locator("#finding-F1 .answer pre").textContent(), "Mended as asked.");
  assert.match(await page.locator("#timeline li", { hasText: "build" }).textContent(), /\$0\.25 · \d+/);
  assert.equal(await page.locator("#to-pull").getAttribute("href"), tour.pullRequest);

  await page.locator(".chips a", { hasText: /^build/ }).click();
  await page.locator("#log", { hasText: tour.markup }).waitFor();
  await look(page, "issue");
  await page.goto(pageOf(tour.approved));
  await tabTo(page, button(page, "Approve merge"));
  await page.keyboard.press("Enter");
  await inState(page, "merged");
  assert.equal(await page.locator("#decide").count(), 0);

  // The Web UI keeps a long poll open, so this waits for its text and never for the network.
  await page.locator("#to-temporal").click();
  await page.getByText(tour.approved).first().waitFor();
  await page.getByText("Completed").first().waitFor();
}

async function unblockOnAPhone(page) {
  await look(page, "phone-overview");
  await page.getByRole("link", { name: `Review ${tour.unblocked}` }).tap();
  await inState(page, "blocked");
  await look(page, "phone-issue");
  release("mended");
  await button(page, "Unblock").tap();
  await button(page, "Approve merge").waitFor();
  await look(page, "phone-review");
}

async function pauseAndResume(page) {
  await page.goto(tour.url);
  await page.getByRole("button", { name: /^Pause/ }).click();
  await page.locator("#needs").getByRole("button", { name: /^Resume/ }).click();
  await page.getByText("Resumed.").waitFor();
  assert.match(await page.locator("#outcomes .figure").textContent(), /^1 of 3 runs landed/);
  await look(page, "overview-later");
}

async function main() {
  const browser = await chromium.launch({
    executablePath: tour.chromium,
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  try {
    const problems = [];
    const desktop = await open(browser, { viewport: { width: 1200, height: 800 } }, problems);
    await desktop.locator("#needs li", { hasText: tour.markup }).waitFor();
    await look(desktop, "overview");
    await unblockOnAPhone(await open(browser, { viewport: { width: 375, height: 740 }, hasTouch: true, colorScheme: "dark" }, problems));
    await steerWhileThePageUpdates(desktop);
    assert.deepEqual(problems, []);
    await approveByKeyboard(desktop);
    await pauseAndResume(desktop);
  } finally {
    await browser.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
