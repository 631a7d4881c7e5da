// Search by picture and by sighting, and looking back.

import assert from "node:assert/strict";
import {
  isChromium,
  PHONE,
  place,
  press,
  reads,
  scenario,
  see,
  settles,
  visit,
} from "./browser.js";
import { HEIGHT, LEFT, MIDDLE, photo, WIDTH } from "./photo.js";
import { ago, cropOf, NOT_A_PICTURE } from "./site.js";

/** @import {Page} from "playwright-core" */
/** @import {Site} from "./site.js" */

/** @param {Page} page */
const results = (page) => page.locator("main .journey .identity");
/** @param {Page} page */
const best = (page) => page.locator("main .journey:first-child .identity");
/** @param {Page} page */
const chooser = (page) => page.getByLabel("Choose a picture");

/** @param {Site} site */
async function threePeople(site) {
  return {
    first: await site.show("lobby", cropOf(1), ago(30)),
    second: await site.show("lobby", cropOf(2), ago(20)),
    third: await site.show("gate", cropOf(3), ago(10)),
  };
}

/**
 * Where two corners of a box in the photo are on the screen.
 * @param {Page} page
 * @param {typeof LEFT} box
 */
async function corners(page, { x, y, width, height }) {
  const shown = await place(page.locator(".sheet canvas"));
  const scale = shown.width / WIDTH;
  const from = { x: shown.x + x * scale, y: shown.y + y * scale };
  return { from, to: { x: from.x + width * scale, y: from.y + height * scale } };
}

export function search() {
  scenario("a picture finds its person, and Back returns to it", {}, async (page, site) => {
    const { first, second, third } = await threePeople(site);
    await visit(page, "Search");
    await see(page, /reaches back 30 min.*history\.keep/);
    await chooser(page).setInputFiles(NOT_A_PICTURE);
    await see(page, "That is not a picture");
    await chooser(page).setInputFiles(cropOf(2, 1));
    await reads(best(page), [second]);
    await page.getByLabel("Box").selectText();
    await page.keyboard.type("5,5,6,10");
    await page.keyboard.press("Enter");
    await see(page, "too small");
    assert.equal(await chooser(page).inputValue(), "", "the same file again must be a change");

    let uploads = 0;
    page.on("request", (request) => {
      if (request.method() === "POST") uploads++;
    });
    await chooser(page).setInputFiles(await photo(page, cropOf(1), cropOf(3)));
    await see(page, "Drag around one person");
    assert.equal(uploads, 0);
    for (let presses = 0; presses < 2; presses++) await press(page, "Zoom in");
    const { from, to } = await corners(page, MIDDLE);
    assert(to.y - from.y > 80);
    await page.mouse.move(from.x, from.y);
    await page.mouse.down();
    await page.mouse.move(to.x, to.y);
    await page.mouse.up();
    await reads(best(page), [third]);

    // The results go at once, however long the next take to come.
    const box = Object.values(LEFT).join();
    const left = await page
      .getByLabel("Box")
      .evaluate((/** @type {HTMLInputElement} */ input, box) => {
        input.value = box;
        input.dispatchEvent(new Event("change"));
        return document.querySelectorAll(".journey").length;
      }, box);
    assert.equal(left, 0);
    await reads(best(page), [first]);
    await best(page).click();
    await see(page, "First sighting");
    await page.goBack();
    await reads(best(page), [first]);
    assert.equal(await page.getByLabel("Box").inputValue(), box);
    assert.equal(await page.locator(".sheet canvas").getAttribute("height"), String(HEIGHT));
    assert.equal(uploads, 2);
  });

  // Playwright has no way to move a finger in Firefox.
  if (isChromium) {
    scenario(
      "a finger scrolls, and draws only when asked to",
      { device: PHONE },
      async (page, site) => {
        const { third } = await threePeople(site);
        await visit(page, "Search");
        await chooser(page).setInputFiles(await photo(page, cropOf(1), cropOf(3)));
        for (let presses = 0; presses < 3; presses++) await press(page, "Zoom in");
        const finger = await page.context().newCDPSession(page);
        async function swipe() {
          const { from, to } = await corners(page, MIDDLE);
          await finger.send("Input.dispatchTouchEvent", {
            type: "touchStart",
            touchPoints: [from],
          });
          await finger.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: [to] });
          await finger.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
        }
        await press(page, "Draw a box");
        await swipe();
        await reads(best(page), [third]);
        await settles(async () => (await place(best(page))).y < 700, true);

        const box = await page.getByLabel("Box").inputValue();
        const viewport = page.locator(".viewport");
        await viewport.scrollIntoViewIfNeeded();
        const scrolled = () => viewport.evaluate((element) => element.scrollTop);
        const before = await scrolled();
        await swipe();
        await settles(async () => (await scrolled()) < before, true);
        assert.equal(await page.getByLabel("Box").inputValue(), box);
      },
    );
  }

  scenario("results can be joined and parted", {}, async (page, site) => {
    const { first, second, third } = await threePeople(site);
    await page.goto(`${site.url}/#/history`);
    await visit(page.locator(".wide .sighting", { hasText: first }), "More like this");
    await press(page.locator(".journey", { hasText: third }), "Same person");
    await press(page, "Join them");
    await reads(results(page), [first, second]);
    await see(page.locator(".journey").first(), "2 sightings");
    await press(page, "Not this person");
    await press(page, "Take it out");
    await settles(() => results(page).count(), 3);
  });

  const brief = { gallery: { retention: "2s" }, history: { keep: "24h" }, thumbnails: true };
  scenario(
    "with history, search reaches those who have left",
    { settings: brief },
    async (page, site) => {
      const first = await site.show("lobby", cropOf(1));
      const second = await site.show("gate", cropOf(2));
      await settles(async () => (await (await site.call("GET", "status")).json()).identities, 0);
      await visit(page, "Search");
      await see(page, /reaches back [\d.]+ (s|min), .* will grow to 24.0 h/);
      await chooser(page).setInputFiles(cropOf(1));
      await reads(results(page), [first, second]);
      await page.locator(".likest img").first().waitFor();
      await reads(page.locator(".who .badge"), ["expired", "expired"]);

      await visit(page.locator(".journey").last(), "More like this");
      await reads(results(page), [second, first]);
      await page.getByLabel("Seen by").selectOption("lobby");
      await reads(results(page), [first]);
      await page.reload();
      await reads(results(page), [first]);
      await page.getByLabel("To date").fill("2024-05-06");
      await see(page, "No one to compare with");
      await see(page, "That time is out of reach");
    },
  );

  const fleeting = { settings: { gallery: { retention: "1s" }, history: { keep: "20s" } } };
  scenario("a result goes when its history does", fleeting, async (page, site) => {
    await visit(page, "Search");
    const id = await site.show("lobby", cropOf(1));
    await chooser(page).setInputFiles(cropOf(1));
    await reads(results(page), [id]);
    await see(page, "No one to compare with");
    assert.equal((await site.call("GET", `identities/${id}`)).status, 200);
  });
}
