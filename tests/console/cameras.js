// Cameras' health, a large site, and names that are hard to show.

import assert from "node:assert/strict";
import { isChromium, PHONE, place, press, reads, scenario, see, visit } from "./browser.js";
import { ago, cropOf, dayOf, NOT_A_PICTURE, sharedFloor } from "./site.js";

/** @type {(from: string, to: string) => object} */
const link = (from, to) => ({ from, to, min: "1s", max: "1m" });

const names = Array.from({ length: 60 }, (_, place) => `north-building-floor-two-door-${place}`);
const large = {
  cameras: names.map((id) => ({ id })),
  links: names.flatMap((from, place) =>
    [1, 2, 3, 4].map((step) => link(from, names[(place + step) % names.length] ?? "")),
  ),
};

const MARKUP = `<u id="made">${"wide".repeat(20)}</u>`;
const [ARABIC, HEBREW] = ["المدخل", "שער"];
const marked = {
  site: MARKUP,
  cameras: [{ id: MARKUP }, { id: ARABIC }, { id: HEBREW }],
  links: [link(MARKUP, ARABIC), link(ARABIC, HEBREW)],
  matching: { min_probability: 0 },
};

export function cameras() {
  scenario("a camera's state is its present one", {}, async (page, site) => {
    /** @type {(times: number, file: string) => Promise<void>} */
    async function send(times, file) {
      for (let sent = 0; sent < times; sent++) await site.show("lobby", file, { end: "false" });
    }
    const states = page.locator(".camera-row .badge");
    await visit(page, "Cameras");
    await send(40, cropOf(1));
    await reads(states, ["receiving", "no crops yet"]);
    await send(3, NOT_A_PICTURE);
    await reads(states, ["all refused", "no crops yet"]);
    await send(20, NOT_A_PICTURE);
    await send(8, cropOf(1));
    await reads(states, ["receiving", "no crops yet"]);

    await site.show("loby", cropOf(1));
    await see(page, 'there is no camera "loby"');
    await see(page, "unknown camera × 1");
    await site.stop();
    await site.start();
    await page.reload();
    await reads(states, ["receiving", "no crops yet"]);
  });

  const floor = {
    cameras: [{ id: "lobby-east" }, { id: "lobby-west" }, { id: "lifts" }],
    matching: {},
  };
  scenario("views of one floor are drawn as a band", { settings: floor }, async (page, site) => {
    for (const { camera, file, query } of sharedFloor()) await site.show(camera, file, query);
    await see(page.locator(".graph"), "same floor");
    assert.equal(await page.locator(".graph line").count(), 1);
    assert.equal(await page.locator(".graph polygon").count(), 0);
    await page.locator(".graph a").first().click();
    await reads(page.locator(".around .arrow"), ["same floor"]);
    await see(page, /0\.0\d of a person's height/);
  });

  const learning = { settings: { learning: { enabled: true } } };
  scenario("it shows quality, and how learning stands", learning, async (page, site) => {
    for (let sent = 0; sent < 40; sent++) {
      await site.show("gate", cropOf(1), { end: "false", ...ago(80 - 2 * sent) });
    }
    await visit(page, "Cameras");
    await reads(page.locator(".camera-row .badge"), ["frozen picture", "no crops yet"]);
    await see(page, /After \d+ more sightings/);
    await page.locator(".camera-row a").first().click();
    const { cameras } = await (await site.call("GET", "quality")).json();
    await see(page.locator("main"), cameras[1].notice.message);
    await see(page, "Too early to say");
  });

  scenario(
    "a large site can be read on a phone",
    { settings: large, device: PHONE },
    async (page) => {
      await visit(page, "Cameras");
      await see(page, "60 of 60 cameras");
      assert((await page.evaluate(() => document.documentElement.scrollHeight)) < 6 * 740);
      const links = page.locator(".panel", { has: page.getByRole("heading", { name: "Links" }) });
      await page.goto(`${page.url()}?links=216`);
      await see(links, `${names[54]} → ${names[55]}`);
      await press(links, "Next");
      await see(links, `${names[59]} → ${names[3]}`);

      await page.getByLabel("Find a camera").fill("DOOR-42");
      await see(page, "1 of 60 cameras");
      await page.reload();
      await see(page, "1 of 60 cameras");
      await page.locator(".camera-row a").click();
      await reads(page.locator(".heading h2"), names.slice(42, 43));
      await visit(page.locator(".around"), names[43] ?? "");
      await reads(page.locator(".heading h2"), names.slice(43, 44));
      await page.goto(page.url().replace("door-43", "door-99"));
      await see(page, "No such camera");
    },
  );

  const darkPhone = {
    settings: marked,
    device: { ...PHONE, colorScheme: /** @type {const} */ ("dark") },
  };
  scenario("on a phone every view fits, and names stay text", darkPhone, async (page, site) => {
    const [earlier, later] = [ago(20), ago(5)];
    const id = await site.show(MARKUP, cropOf(1), { track: MARKUP, ref: MARKUP, ...earlier });
    await site.show(ARABIC, cropOf(1), later);
    await site.show(HEBREW, NOT_A_PICTURE, { ref: MARKUP });
    /** @type {(view: string, text: string) => Promise<void>} */
    async function open(view, text) {
      await page.goto(`${site.url}/#/${view}`);
      await see(page, text);
      assert.equal(await page.locator("#made").count(), 0);
      const overflow = () => document.documentElement.scrollWidth - document.body.clientWidth;
      assert.equal(await page.evaluate(overflow), 0, view);
    }
    await open(`?camera=${encodeURIComponent(MARKUP)}`, "2 sightings");
    const pause = await place(page.getByRole("button", { name: "Pause" }));
    assert(pause.x > 0 && pause.x + pause.width < 360);
    await open(`identity/${id}`, `Track key 1 · tracker's id ${MARKUP}`);
    assert((await place(page.locator(".timeline svg"))).width > 180);
    await open("history", "in 15 s");
    await open("search?track=1", "its own journey");
    await open(`reports?from=${dayOf(-1)}&to=${dayOf(1)}`, "between cameras");
    await open(`camera?id=${encodeURIComponent(HEBREW)}`, "not an image × 1");
    await open("cameras", "3 of 3 cameras");
    const ends = page.locator(".way", { hasText: HEBREW }).locator("bdi");
    assert((await place(ends.first())).x < (await place(ends.last())).x);

    // Playwright cannot set a stock Firefox's colour scheme.
    if (!isChromium) return;
    const background = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(background, "rgb(16, 20, 21)");
  });
}
