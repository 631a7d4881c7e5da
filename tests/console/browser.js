// The browser, and what every scenario does with it. REIDD_BROWSER is `chromium` or `firefox-esr`.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { chromium, firefox } from "playwright-core";
import { Site } from "./site.js";

/** @import {BrowserContextOptions, Locator, Page} from "playwright-core" */

const program = process.env.REIDD_BROWSER ?? "chromium";
export const isChromium = program === "chromium";
const PATIENCE_MILLIS = 60000;

function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = folders.map((folder) => join(folder, program)).find(existsSync);
  assert(executablePath, `${program} is not on PATH`);
  // Playwright itself turns off background networking, component updates and sync.
  if (isChromium)
    return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  // This channel drives a stock Firefox. Playwright 1.65 asks more of it than Firefox 153 can do.
  return firefox.launch({ executablePath, channel: "moz-firefox" });
}

export const browser = await launch();

/** @type {BrowserContextOptions} */
export const PHONE = {
  viewport: { width: 360, height: 740 },
  hasTouch: true,
  isMobile: isChromium,
};

/**
 * Runs a test with a daemon and a page on it. It also fails on a script error, a breach of the
 * content policy, or a request to anywhere else.
 * @param {string} name
 * @param {{settings?: object, device?: BrowserContextOptions, replay?: () => string}} setting
 * @param {(page: Page, site: Site) => Promise<void>} steps
 */
export function scenario(name, { settings, device, replay }, steps) {
  test(name, async (running) => {
    const cameras = [{ id: "lobby" }, { id: "gate" }];
    const site = new Site({ cameras, matching: { min_probability: 1 }, ...settings });
    const context = await browser.newContext({ locale: "en-GB", ...device });
    running.after(() => context.close().finally(() => site.stop()));
    await (replay ? site.open(replay()) : site.start());
    context.setDefaultTimeout(PATIENCE_MILLIS);
    /** @type {string[]} */
    const faults = [];
    context.on("weberror", (error) => faults.push(error.error().message));
    context.on("console", (message) => {
      const text = message.text();
      if (message.type() === "error" && !text.startsWith("Failed to load")) faults.push(text);
    });
    context.on("request", (request) => {
      if (new URL(request.url()).origin !== site.url) faults.push(request.url());
    });
    const page = await context.newPage();
    await page.goto(site.url);
    await steps(page, site);
    assert.deepEqual(faults, []);
  });
}

/** @type {(within: Page | Locator, text: string | RegExp) => Locator} */
const shown = (within, text) => within.getByText(text).filter({ visible: true }).first();
/** @type {(within: Page | Locator, text: string | RegExp) => Promise<void>} */
export const see = (within, text) => shown(within, text).waitFor();
/** @type {(within: Page | Locator, text: string | RegExp) => Promise<void>} */
export const seeNo = (within, text) => shown(within, text).waitFor({ state: "detached" });
/** @type {(within: Page | Locator, name: string) => Promise<void>} */
export const press = (within, name) =>
  within.getByRole("button", { name, exact: true }).first().click();
/** @type {(within: Page | Locator, name: string) => Promise<void>} */
export const visit = (within, name) =>
  within.getByRole("link", { name, exact: true }).first().click();

/**
 * Waits until what `look` gives is as expected.
 * @template T
 * @param {() => Promise<T>} look
 * @param {T} expected
 */
export async function settles(look, expected) {
  const deadline = Date.now() + PATIENCE_MILLIS;
  for (;;) {
    try {
      return assert.deepEqual(await look(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await new Promise((done) => setTimeout(done, 100));
    }
  }
}

/** @type {(all: Locator, expected: string[]) => Promise<void>} */
export const reads = (all, expected) => settles(() => all.allTextContents(), expected);

/** @param {Locator} element */
export const place = async (element) => (await element.boundingBox()) ?? assert.fail("not shown");

/**
 * The file that an action downloads.
 * @param {Page} page
 * @param {() => Promise<void>} act
 */
export async function downloaded(page, act) {
  if (!isChromium) {
    // Playwright hears of no download in Firefox, so the file is taken on its way there.
    const offered = await page.evaluateHandle(() => {
      // Its panel of downloads would take the keyboard.
      HTMLAnchorElement.prototype.click = () => {};
      const create = URL.createObjectURL;
      const file = new Promise((resolve, reject) => {
        setTimeout(reject, 60000, new Error("nothing was downloaded"));
        URL.createObjectURL = (blob) => {
          if (blob instanceof Blob && !blob.type.startsWith("image/")) resolve(blob);
          return create(blob);
        };
      });
      return { file };
    });
    await act();
    const bytes = await offered.evaluate(async ({ file }) => [
      ...new Uint8Array(await (await file).arrayBuffer()),
    ]);
    return Buffer.from(bytes).toString("utf8");
  }
  const [file] = await Promise.all([page.waitForEvent("download"), act()]);
  return readFileSync(await file.path(), "utf8");
}
