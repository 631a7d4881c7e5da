// The console in a browser, against the real daemon. Run by `cargo test --test api -- --ignored`.

import { after, describe } from "node:test";
import { access } from "./access.js";
import { browser, isChromium } from "./browser.js";
import { cameras } from "./cameras.js";
import { footage } from "./footage.js";
import { journeys } from "./journeys.js";
import { lists } from "./lists.js";
import { operator } from "./operator.js";
import { places } from "./places.js";
import { reports } from "./reports.js";
import { search } from "./search.js";

after(() => browser.close());

// Most of a scenario's time is spent waiting for the console's next refresh. But in Firefox, only
// one window at a time has the keyboard.
describe("the console", { concurrency: isChromium ? 3 : 1 }, () => {
  for (const scenarios of [
    lists,
    journeys,
    cameras,
    search,
    reports,
    places,
    operator,
    footage,
    access,
  ])
    scenarios();
});
