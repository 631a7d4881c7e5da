// An identity's page: its evidence, corrections, tags, export and erasure.

import assert from "node:assert/strict";
import { downloaded, press, reads, scenario, see, seeNo, settles, visit } from "./browser.js";
import { ago, cropOf, dayOf } from "./site.js";

/** @import {Page} from "playwright-core" */

const eager = { settings: { matching: { min_probability: 0 }, thumbnails: true } };

/**
 * @param {Page} page
 * @param {string} text
 */
async function tabTo(page, text) {
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press("Tab");
    if ((await page.evaluate(() => document.activeElement?.textContent)) === text) return;
  }
  assert.fail(`Tab does not reach ${text}`);
}

export function journeys() {
  scenario(
    "a journey can be read, exported and forgotten by keyboard",
    eager,
    async (page, site) => {
      const id = await site.show("lobby", cropOf(1), ago(20));
      assert.equal(await site.show("gate", cropOf(1), ago(8)), id);
      await see(page, "2 sightings");
      await tabTo(page, id);
      // A change to the focused row must not take the focus away.
      await site.show("lobby", cropOf(1), ago(0));
      await see(page, "3 sightings");
      await page.keyboard.press("Enter");
      await see(page, /\d+ s after lobby/);
      await see(page, /\d+% this person/);
      assert.equal(await page.locator(".timeline .pass").count(), 3);

      await tabTo(page, "Export");
      const file = await downloaded(page, () => page.keyboard.press("Enter"));
      assert.equal(JSON.parse(file).identity.id, id);
      await tabTo(page, "Forget…");
      await page.keyboard.press("Enter");
      await see(page.getByRole("dialog"), id);
      await tabTo(page, "Forget for good");
      await page.keyboard.press("Enter");
      await see(page, "cannot reach sinks");
      await page.reload();
      await see(page, "No such identity");
    },
  );

  scenario("History and the journey agree after a revision", eager, async (page, site) => {
    const [earlier, later] = [ago(30), ago(10)];
    const id = await site.show("gate", cropOf(1), later);
    assert.equal(await site.show("lobby", cropOf(1), earlier), id);
    await page.goto(`${site.url}/#/history`);
    await see(page, "from lobby in 20 s");
    const verdicts = await page.locator(".sighting .badge").allTextContents();
    assert.equal(verdicts[1], "first sighting");
    await visit(page, id);
    await see(page, "20 s after lobby");
    const odds = verdicts[0]?.replace("matched ", "");
    await reads(page.locator(".odds > span:first-child"), [`${odds} this person`]);
  });

  scenario("two cameras at once are shown as that", eager, async (page, site) => {
    const start = Date.now() - 200 * 1000;
    /** @type {(first: number, last: number) => Record<string, string>} */
    const stay = (first, last) => ({
      time: String(start + first * 1000),
      last_seen: String(start + last * 1000),
    });
    const id = await site.show("lobby", cropOf(1), stay(0, 100));
    assert.equal(await site.show("gate", cropOf(1), stay(10, 76)), id);
    assert.equal(await site.show("gate", cropOf(1), stay(105, 110)), id);
    await reads(page.locator(".hop > span"), ["also on lobby", "5.0 s after lobby"]);
    await see(page, "also on lobby, for 66 s");
    await see(page, "from lobby in 5.0 s");
    await visit(page, id);
    await see(page.locator(".steps"), "also on lobby, for 66 s");
    await page.goto(`${site.url}/#/reports?from=${dayOf(-1)}&to=${dayOf(1)}`);
    await see(page, "between cameras, and 1 handover");
    await see(page, "Overlapping views");
  });

  scenario("a wrong link is mended, and a slip undone", {}, async (page, site) => {
    const id = await site.show("lobby", cropOf(1), ago(20));
    const other = await site.show("gate", cropOf(2), ago(8));
    await site.call("PUT", `identities/${other}/tags/staff`);
    await page.goto(`${site.url}/#/identity/${id}`);
    const cameras = page.locator(".step .camera");
    /** @param {string} whom */
    async function join(whom) {
      await press(page, "Same person as…");
      await page.getByLabel("Their id").fill(whom);
      await press(page, "Compare");
      await reads(page.locator("dialog .identity"), [id, whom]);
      await press(page, "Join them");
      await reads(cameras, ["lobby", "gate"]);
    }
    await press(page, "Same person as…");
    await page.getByLabel("Their id").fill("000000000000");
    await press(page, "Compare");
    await see(page.getByRole("dialog"), "there is no identity");
    await press(page, "Cancel");

    await join(other);
    await reads(page.locator(".heading .tag"), ["staff"]);
    await page.reload();
    await see(page, `${other} was joined to ${id}`);
    await press(page, "Undo");
    await see(page, "Undone");
    await reads(cameras, ["lobby"]);
    await reads(page.locator(".heading .tag"), []);
    const { identities } = await (await site.call("GET", "identities?tag=staff")).json();
    assert.deepEqual([identities[0].id, identities[0].last_camera], [other, "gate"]);

    await join(other);
    await press(page.locator(".step").last(), "Not this person");
    await press(page, "Take it out");
    await reads(cameras, ["lobby"]);
    await press(page, "Undo");
    await reads(cameras, ["lobby", "gate"]);
    await see(page, "Put here by an operator");
  });

  scenario(
    "a join is refused if a journey has changed since it was shown",
    {},
    async (page, site) => {
      const id = await site.show("lobby", cropOf(1), ago(30));
      const other = await site.show("gate", cropOf(2), ago(20));
      const third = await site.show("gate", cropOf(3), ago(10));
      await page.goto(`${site.url}/#/identity/${id}`);
      await press(page, "Same person as…");
      await page.getByLabel("Their id").fill(other);
      await press(page, "Compare");
      await reads(page.locator("dialog .identity"), [id, other]);
      await site.call("POST", `identities/${other}/merge`, JSON.stringify({ from: third }));
      await press(page, "Join them");
      await see(page.getByRole("dialog"), "has been merged with another meanwhile");
      assert.equal((await (await site.call("GET", `identities/${id}`)).json()).track_count, 1);
    },
  );

  scenario("someone followed raises a notice on any view", eager, async (page, site) => {
    const id = await site.show("lobby", cropOf(1), ago(40));
    await page.goto(`${site.url}/#/identity/${id}`);
    await press(page, "follow");
    await reads(page.locator(".heading .tag"), ["follow"]);
    await visit(page, "Cameras");
    await see(page, "Find a camera");
    const notices = page.locator("#alerts .notice");
    assert.equal(await notices.count(), 0);

    await site.show("gate", cropOf(1), ago(20));
    await see(notices, `${id} was seen at gate`);
    assert.match(await page.title(), /^\(1\)/);
    await press(notices, "Dismiss");
    await seeNo(page, "was seen at");
    await site.show("lobby", cropOf(1));
    await see(notices, `${id} was seen at lobby`);
    await site.call("DELETE", `identities/${id}`);
    await settles(() => notices.count(), 0);
  });
}
