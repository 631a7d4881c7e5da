// Tokens, and what each scope is offered.

import assert from "node:assert/strict";
import { press, scenario, see, visit } from "./browser.js";
import { cropOf, TOKENS } from "./site.js";

const tokens = [
  { name: "wall", scope: "read", secret: { env: "READ" } },
  { name: "chief", scope: "admin", secret: { env: "ADMIN" } },
];
const guarded = { settings: { access: { tokens }, thumbnails: true } };

export function access() {
  scenario("behind a proxy, the link of reidd console signs in", {}, async (page, site) => {
    const id = await site.show("lobby", cropOf(1));
    await page.setExtraHTTPHeaders({ "X-Forwarded-For": "192.0.2.1" });
    await page.reload();
    await see(page, "sudo reidd console");
    const link = `${site.url}/#token=${site.localToken()}`;
    await page.goto(link);
    await see(page, id);
    assert.equal(new URL(page.url()).hash, "#/");

    await press(page, "Sign out");
    await page.getByLabel("Token").waitFor();
    await page.goto("about:blank");
    await page.goto(link);
    await see(page, id);
  });

  scenario("it asks for a token, and offers only what that allows", guarded, async (page, site) => {
    const id = await site.show("lobby", cropOf(1));
    /** @param {string} token */
    async function signIn(token) {
      await page.getByLabel("Token").fill(token);
      await press(page, "Sign in");
    }
    const usable = page.locator(".title button:enabled");
    await signIn("not-the-secret-at-all");
    await see(page, "not one of access.tokens");
    await signIn(TOKENS.read);
    await page.locator("track-picture img").first().waitFor();
    await visit(page, id);
    await see(page, "Export and Forget need an admin token");
    assert.equal(await usable.count(), 0);

    await press(page, "Sign out");
    await page.getByLabel("Token").waitFor();
    assert.equal(await page.getByText(id).count(), 0);
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
    await signIn(TOKENS.admin);
    await see(page, "First sighting");
    assert.equal(await usable.count(), 5);
  });
}
