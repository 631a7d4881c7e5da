// What an operator meets over a long day: similar names, other tabs, midnight and outages.

import assert from "node:assert/strict";
import { place, press, reads, scenario, see, seeNo, settles, visit } from "./browser.js";
import { ago, cropOf, dayOf } from "./site.js";

const STAIRS = [1, 2, 3, 4].flatMap((level) =>
  ["East", "West"].map((side) => `Level ${level} ${side} Stairwell`),
);

export function operator() {
  const [one = "", other = ""] = STAIRS;
  const links = [
    { from: one, to: other, min: "1s" },
    { from: other, to: one, min: "1s" },
  ];
  const stairs = { settings: { cameras: STAIRS.map((id) => ({ id })), links } };
  scenario(
    "long names stay apart in the graph, and each way has its time",
    stairs,
    async (page) => {
      const boxes = page.locator(".graph a");
      await settles(() => boxes.count(), STAIRS.length);
      assert.equal(new Set(await boxes.locator("text").allTextContents()).size, STAIRS.length);
      const [left, right] = [await place(boxes.nth(0)), await place(boxes.nth(1))];
      assert(left.x + left.width < right.x);
      await reads(page.locator(".graph .transit"), ["→ stated", "← stated"]);
    },
  );

  const cafe = { settings: { cameras: [{ id: "Café door" }, { id: "Back door" }] } };
  scenario("a camera is found without its accents, in any order", cafe, async (page) => {
    await visit(page, "Cameras");
    await page.getByLabel("Find a camera").fill("DOOR cafe");
    await reads(page.locator(".camera-row .camera"), ["Café door"]);
  });

  const brief = { settings: { matching: {}, gallery: { retention: "30s" } } };
  scenario("a follow notice outlasts a reload and the expiry", brief, async (page, site) => {
    const id = await site.show("lobby", cropOf(1), ago(5));
    await site.call("PUT", `identities/${id}/tags/follow`);
    await see(page.locator(".journeys"), "follow");
    // It comes late, and so is not the journey's last sighting.
    await site.show("gate", cropOf(1), ago(10));
    const notices = page.locator("#alerts .notice");
    await see(notices, `${id} was seen at gate`);
    await page.reload();
    await see(page, "No one is about");
    await visit(notices, id);
    await see(page, /Expired at .* because it had not been seen/);
    await see(page.locator(".step[aria-current]"), "gate");
  });

  const briefer = { settings: { matching: {}, gallery: { retention: "10s" } } };
  scenario("a sighting during a disconnection gets its notice", briefer, async (page, site) => {
    await see(page, "Waiting for the first crop");
    await page.route("**/v1/**", (route) => route.abort());
    await see(page, "No answer from reidd");
    const id = await site.show("lobby", cropOf(1), ago(3));
    await site.call("PUT", `identities/${id}/tags/follow`);
    await site.show("gate", cropOf(1));
    const state = async () => (await (await site.call("GET", `identities/${id}`)).json()).state;
    await settles(state, "expired");
    await page.unrouteAll({ behavior: "wait" });
    await see(page.locator("#alerts .notice"), `${id} was seen at gate`);
  });

  scenario("forgetting someone closes only the dialogs about them", {}, async (page, site) => {
    const id = await site.show("lobby", cropOf(1), ago(40));
    const stranger = await site.show("gate", cropOf(2), ago(20));
    await page.goto(`${site.url}/#/identity/${id}`);
    await press(page, "Same person as…");
    await site.call("DELETE", `identities/${stranger}`);
    await site.call("PUT", `identities/${id}/tags/staff`);
    await reads(page.locator(".heading .tag"), ["staff"]);
    assert.equal(await page.locator("dialog").count(), 1);
    await site.call("DELETE", `identities/${id}`);
    await settles(() => page.locator("dialog").count(), 0);
  });

  const utc = { settings: { timezone: "UTC" } };
  scenario("reports follow corrections and midnight, and errors go", utc, async (page, site) => {
    const id = await site.show("lobby", cropOf(1));
    await visit(page, "Reports");
    const identities = page.locator(".figures b").nth(1);
    await reads(identities, ["1"]);
    await site.call("PUT", `identities/${id}/tags/staff`);
    await reads(identities, ["0"]);

    await page.route("**/v1/status?*", async (route) => {
      const status = await (await site.call("GET", "status")).json();
      await route.fulfill({ json: { ...status, now: `${dayOf(1)}T00:00:01Z` } });
    });
    await settles(() => page.getByLabel("From").inputValue(), dayOf(1));
    await visit(page, "Yesterday");
    await settles(() => page.getByLabel("From").inputValue(), dayOf(0));
    await page.unrouteAll({ behavior: "wait" });

    await page.goto(`${site.url}/#/identity/${id}`);
    await see(page, "Sightings");
    await page.route("**/export?*", (route) =>
      route.fulfill({ status: 503, json: { detail: "down" } }),
    );
    await press(page, "Export");
    await see(page.locator(".failure"), "down");
    await seeNo(page.locator(".failure"), "down");
  });
}
