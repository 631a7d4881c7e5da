// Live and History.

import assert from "node:assert/strict";
import { place, press, reads, scenario, see, seeNo, settles, visit } from "./browser.js";
import { ago, cropOf, dayOf } from "./site.js";

/** @import {Page} from "playwright-core" */

const pictured = { settings: { thumbnails: true } };

/**
 * The pixels of the first thumbnail on the page.
 * @param {Page} page
 */
const firstPicture = (page) =>
  page
    .locator("track-picture img")
    .first()
    .evaluate(async (/** @type {HTMLImageElement} */ image) => {
      await image.decode();
      const canvas = document.createElement("canvas");
      canvas.getContext("2d")?.drawImage(image, 0, 0);
      return canvas.toDataURL();
    });

export function lists() {
  scenario("sightings come live, through an outage and a restore", pictured, async (page, site) => {
    await see(page, "Waiting for the first crop");
    await see(page, `${site.url}/v1/cameras/lobby/crops`);
    await site.backUp();
    await see(page, await site.show("lobby", cropOf(1)));
    const before = await firstPicture(page);

    await site.stop();
    await see(page, "Check that reidd is running");
    await site.restore();
    const id = await site.show("lobby", cropOf(2));
    await see(page, id);
    await seeNo(page, "Disconnected");
    const after = await firstPicture(page);
    assert.notEqual(after, before);

    await page.getByLabel("Camera", { exact: true }).selectOption("gate");
    await see(page, "No one at this camera");
    await visit(page, "See all 1 in the gallery");
    await page.locator(".strip track-picture").click();
    await see(page, "First sighting");
    assert.equal(await firstPicture(page), after);
  });

  const settings = { gallery: { retention: "72h", max_age: "72h" }, events: { retention: "96h" } };
  const inIndia = { settings, device: { timezoneId: "Asia/Kolkata" } };
  scenario(
    "History goes by time, and its filters are in the address",
    inIndia,
    async (page, site) => {
      const yesterday = dayOf(-1);
      const at = (/** @type {string} */ time) => ({ time: `${yesterday}T${time}+05:30` });
      const latest = await site.show("gate", cropOf(1));
      const late = await site.show("gate", cropOf(2), at("10:23:00"));
      const early = await site.show("gate", cropOf(3), at("10:22:40"));
      const other = await site.show("lobby", cropOf(4), at("10:22:50"));
      await reads(page.locator(".journey .identity"), [latest, late, other, early]);
      await visit(page, "History");
      const listed = page.locator(".wide .identity");
      await reads(listed, [latest, late, other, early]);
      await see(page.locator(".period"), /Asia\/(Kolkata|Calcutta)/);

      await page.getByLabel("To date").fill(yesterday);
      await reads(listed, [late, other, early]);
      await page.getByLabel("To time").fill("10:22");
      await page.getByLabel("Camera").selectOption("gate");
      await reads(listed, [early]);
      assert.match(page.url(), /until=.*T04%3A52%3A59/);
      await visit(page, early);
      await see(page, "First sighting");
      await page.goBack();
      await reads(listed, [early]);
      await page.reload();
      await reads(listed, [early]);
      assert.equal(await page.getByLabel("To time").inputValue(), "10:22");

      await page.getByLabel("From date").fill("2999-01-01");
      await see(page, "From is later than To");
      await page.getByLabel("From date").fill("20245-01-01");
      await see(page, "Give a whole date");
      await page.goto(`${site.url}/#/history?since=soon`);
      await see(page, "cannot be read");
      await see(page.locator("#link"), "Live");
    },
  );

  scenario(
    "someone forgotten goes from a paused Live and from Search",
    pictured,
    async (page, site) => {
      const stays = await site.show("lobby", cropOf(1), ago(5));
      const goes = await site.show("lobby", cropOf(2));
      await reads(page.locator(".journey .identity"), [goes, stays]);
      await press(page, "Pause");
      const second = await page.context().newPage();
      await second.goto(`${site.url}/#/search?track=2`);
      await reads(second.locator(".journey .identity"), [goes, stays]);

      await site.show("gate", cropOf(3));
      await site.call("DELETE", `identities/${goes}`);
      await see(second, "This search has ended");
      await reads(second.locator(".identity"), []);
      await page.bringToFront();
      await reads(page.locator(".identity"), [stays, stays]);
      assert.equal(await page.locator("track-picture").count(), 2);
    },
  );

  scenario("seven windows all stay live, and Back keeps the place", {}, async (page, site) => {
    const others = [];
    for (let opened = 1; opened < 7; opened++) others.push(await page.context().newPage());
    await Promise.all(others.map((other) => other.goto(site.url)));
    const id = await site.show("lobby", cropOf(1));
    await Promise.all([page, ...others].map((one) => see(one, id)));
    await Promise.all(others.map((other) => other.close()));

    for (let track = 0; track < 50; track++) await site.show("gate", cropOf(2));
    await page.goto(`${site.url}/#/history`);
    const last = page.locator(".wide .identity").nth(47);
    await last.scrollIntoViewIfNeeded();
    const { y } = await place(last);
    await last.click();
    await see(page, "First sighting");
    await page.goBack();
    await settles(async () => (await place(last)).y, y);
    await press(page, "Older");
    await see(page, id);
    await page.reload();
    await see(page, id);
  });
}
