// A camera's picture, lines, areas and occupancy.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { downloaded, PHONE, place, press, reads, scenario, see, visit } from "./browser.js";
import { cropOf } from "./site.js";

const door = { id: "door", from: [0.5, 0], to: [0.5, 1], inside: [1, 0.5] };
const corners = [
  [0.6, 0],
  [1, 0],
  [1, 1],
  [0.6, 1],
];
const lobby = { id: "lobby", size: [1000, 400], lines: [door], areas: [{ id: "till", corners }] };
const settings = { cameras: [lobby] };

export function places() {
  scenario(
    "a line is drawn on a camera's picture, and given as YAML",
    { settings },
    async (page, site) => {
      await page.goto(`${site.url}/#/camera?id=lobby`);
      await see(page, "Waiting for a frame");
      const upload = "cameras/lobby/crops?track=1&box=2,4,20,50";
      const send = () => site.call("POST", upload, readFileSync(cropOf(1)));
      const sending = setInterval(send, 500);
      try {
        await page.locator(".viewfinder a.person").waitFor();
      } finally {
        clearInterval(sending);
      }
      await see(page.locator(".viewfinder"), "door in");
      await see(page.locator(".viewfinder"), "till");

      await press(page, "Draw line");
      const frame = page.locator(".viewfinder");
      const { width, height } = await place(frame);
      for (const [x = 0, y = 0] of [
        [0.005, 0.25],
        [0.995, 0.25],
        [0.5, 0.005],
      ]) {
        await frame.click({ position: { x: x * width, y: y * height } });
      }
      await see(page, "Give the line a name");
      await page.getByLabel("Name").fill('side "B"');
      const yaml = (await page.locator(".sketchpad pre").textContent()) ?? "";
      assert.match(
        yaml,
        /^- \{ id: "side \\"B\\"", from: \[0, 0\.2\d+\], to: \[1, 0\.2\d+\], inside: \[0\.[45]\d*, 0\] \}$/,
      );
    },
  );

  scenario(
    "a walk shows on Live and in reports, with numbers on a phone",
    { settings, device: PHONE },
    async (page, site) => {
      // A camera that ends its tracks keeps someone in view until it does.
      await site.show("lobby", cropOf(2), { track: "0" });
      const start = Date.now() - 6000;
      for (let step = 0; step < 12; step++) {
        const walk = {
          time: String(start + 500 * step),
          position: `${300 + 50 * step},100,40,100`,
        };
        await site.show("lobby", cropOf(1), { ...walk, end: "false" });
      }
      await reads(page.locator(".figures li").first(), ["In view now11 in \u2068till\u2069"]);

      await visit(page, "Reports");
      await reads(page.getByRole("row", { name: "door" }).locator("td"), ["door", "1", "0"]);
      await see(page.getByRole("img", { name: "door, in, by period" }).locator("text"), "1");
      assert.match(
        await downloaded(page, () => press(page, "Download CSV of crossings")),
        /door,1,0/,
      );
      await page.getByLabel("Area").selectOption("till");
      await see(page, "by the time that they spent there: 3.0 s in all");
      await see(page, "People, Identities and Moves are not filtered by area");
    },
  );
}
