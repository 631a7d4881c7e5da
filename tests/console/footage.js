// Clips and saved journeys, in a kept replay.

import assert from "node:assert/strict";
import { downloaded, press, scenario, see, settles } from "./browser.js";
import { keptReplay } from "./site.js";

export function footage() {
  scenario(
    "a sighting plays, and a journey is saved",
    { replay: keptReplay },
    async (page, site) => {
      const [{ id }] = (await (await fetch(`${site.url}/v1/identities`)).json()).identities;
      await page.goto(`${site.url}/#/identity/${id}`);
      await press(page, "Play");
      const video = page.locator("dialog video");
      const width = () => video.evaluate((/** @type {HTMLVideoElement} */ clip) => clip.videoWidth);
      await settles(async () => (await width()) > 0, true);
      await press(page, "Close");

      // The video is held back, so that there is time to see the progress and to cancel.
      await page.route("**/video?*", () => {});
      await press(page, "Save journey…");
      const saved = await downloaded(page, () => press(page.locator("dialog"), "Save"));
      assert.match(saved, new RegExp(`Journey of ${id}.*data:image/jpeg`, "s"));
      await see(page, "Making the video");
      await press(page, "Cancel");
      await settles(() => page.locator("dialog").count(), 0);
    },
  );
}
