// The console in Chromium, against the real daemon. Run by `cargo test --test api -- --ignored`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { cropOf, launch, Site, TOKENS } from "./site.js";

/** @import {BrowserContextOptions, Page} from "playwright-core" */

const browser = await launch();
after(() => browser.close());
const NOT_A_PICTURE = fileURLToPath(import.meta.url);

/**
 * Runs a test with a daemon and a page on it. It also fails on a script error, a breach of the
 * content policy, or a request to anywhere else.
 * @param {string} name
 * @param {object} settings
 * @param {(page: Page, site: Site) => Promise<void>} steps
 * @param {BrowserContextOptions} device
 */
function scenario(name, settings, steps, device = {}) {
  test(name, async (context) => {
    const cameras = [{ id: "lobby" }, { id: "gate" }];
    const site = new Site({ cameras, matching: { min_probability: 1 }, ...settings });
    const page = await browser.newPage(device);
    context.after(() => page.close().then(() => site.stop()));
    await site.start();
    page.setDefaultTimeout(60000);
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      const text = message.text();
      if (message.type() === "error" && !text.startsWith("Failed to load")) faults.push(text);
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== site.url) faults.push(request.url());
    });
    await page.goto(site.url);
    await steps(page, site);
    assert.deepEqual(faults, []);
  });
}

/** @type {(page: Page, text: string | RegExp) => Promise<void>} */
const see = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();
/** @type {(page: Page, name: string) => Promise<void>} */
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
/** @type {(page: Page, name: string) => Promise<void>} */
const visit = (page, name) => page.getByRole("link", { name, exact: true }).first().click();

scenario("sightings come live, and survive an outage", { thumbnails: true }, async (page, site) => {
  await see(page, "Waiting for the first crop");
  await see(page, `${site.url}/v1/cameras/lobby/crops`);
  await see(page, await site.show("lobby", cropOf(1)));
  const picture = page.locator("track-picture img").first();
  await picture.evaluate((/** @type {HTMLImageElement} */ image) => image.decode());

  await site.stop();
  await see(page, "Check that reidd is running");
  await site.start();
  await see(page, await site.show("gate", cropOf(2)));
  await page.getByText("Disconnected").waitFor({ state: "hidden" });
  await visit(page, "History");
  await page.getByLabel("From").waitFor();
  await page.getByLabel("Camera").selectOption("gate");
  await page.locator(".sighting", { hasText: "lobby" }).waitFor({ state: "hidden" });
  await page.locator(".sighting", { hasText: "gate" }).waitFor();
});

const eager = { matching: { min_probability: 0 } };
scenario("a journey can be read, exported and forgotten by keyboard", eager, async (page, site) => {
  const ago = (/** @type {number} */ seconds) => ({ time: String(Date.now() - seconds * 1000) });
  const id = await site.show("lobby", cropOf(1), ago(20));
  assert.equal(await site.show("gate", cropOf(1), ago(8)), id);
  await see(page, "2 sightings");
  /** @param {string} text */
  async function tabTo(text) {
    for (let presses = 0; presses < 30; presses++) {
      await page.keyboard.press("Tab");
      if ((await page.evaluate(() => document.activeElement?.textContent)) === text) return;
    }
    assert.fail(`Tab does not reach ${text}`);
  }
  await tabTo(id);
  // A change to the focused row must not take the focus away.
  await site.show("lobby", cropOf(1), ago(0));
  await see(page, "3 sightings");
  await page.keyboard.press("Enter");
  await see(page, /\d+ s after lobby/);
  await see(page, /\d+% this person/);
  assert.equal(await page.locator(".timeline .pass").count(), 3);

  await tabTo("Export");
  const [file] = await Promise.all([page.waitForEvent("download"), page.keyboard.press("Enter")]);
  assert.equal(JSON.parse(readFileSync(await file.path(), "utf8")).identity.id, id);
  for (const control of ["Forget…", "Forget for good"]) {
    await tabTo(control);
    await page.keyboard.press("Enter");
  }
  await see(page, "cannot reach sinks");
  await page.reload();
  await see(page, "No such identity");
});

scenario("a search ranks the person first, or says what is wrong", {}, async (page, site) => {
  const people = [];
  for (const person of [1, 2, 3]) people.push(await site.show("lobby", cropOf(person)));
  await visit(page, "Search");
  const chooser = page.getByLabel("Choose a picture");
  await chooser.setInputFiles(NOT_A_PICTURE);
  await see(page, "not a JPEG");
  await chooser.setInputFiles(cropOf(2, 1));
  assert.equal(await page.locator(".journey .identity").first().textContent(), people[1]);

  const picture = page.locator(".frame img");
  await picture.dragTo(picture, {
    sourcePosition: { x: 5, y: 5 },
    targetPosition: { x: 11, y: 15 },
  });
  await see(page, "too small");
  assert.match(await page.getByLabel("Box").inputValue(), /^\d,\d,6,10$/);
});

const tokens = [
  { name: "wall", scope: "read", secret: { env: "READ" } },
  { name: "chief", scope: "admin", secret: { env: "ADMIN" } },
];
const guarded = { access: { tokens }, thumbnails: true };
scenario("it asks for a token, and keeps to its scope", guarded, async (page, site) => {
  const id = await site.show("lobby", cropOf(1));
  await page.getByLabel("Token").fill("not-the-secret-at-all");
  await press(page, "Sign in");
  await see(page, "not one of access.tokens");
  await page.getByLabel("Token").fill(TOKENS.read);
  await press(page, "Sign in");
  await page.locator("track-picture img").first().waitFor();
  await visit(page, id);
  await press(page, "Forget…");
  await press(page, "Forget for good");
  await see(page, "this needs admin");
  await press(page, "Sign out");
  await page.getByLabel("Token").waitFor();
  assert.equal(await page.getByText(id).count(), 0);
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

const MARKUP = `<u id="made">${"wide".repeat(20)}</u>`;
const marked = {
  site: MARKUP,
  cameras: [{ id: MARKUP }, { id: "gate" }],
  links: [{ from: MARKUP, to: "gate", min: "1s", max: "1m" }],
};
/** @type {BrowserContextOptions} */
const phone = { viewport: { width: 360, height: 740 }, isMobile: true, colorScheme: "dark" };
scenario(
  "on a dark phone every view fits, and markup stays text",
  marked,
  async (page, site) => {
    const id = await site.show(MARKUP, cropOf(1), { track: MARKUP, ref: MARKUP });
    await site.show("gate", NOT_A_PICTURE, { ref: MARKUP });
    for (const [view, text] of [
      ["", "1 sighting"],
      [`identity/${id}`, `Track ${MARKUP}`],
      ["history", "Newer"],
      ["cameras", "not an image × 1"],
      ["search", "No picture yet"],
    ]) {
      await page.goto(`${site.url}/#/${view}`);
      await see(page, text ?? "");
      assert.equal(await page.locator("#made").count(), 0);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, view);
    }
    const background = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(background, "rgb(16, 20, 21)");
  },
  phone,
);
