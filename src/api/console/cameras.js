// Each camera's health, the links between them, and where events go.

/** @import {Camera, Link, LinkPage, Status, View} from "./types.js" */
import { ask } from "./daemon.js";
import { h, show } from "./dom.js";
import { caption, graph } from "./graph.js";
import { badge, empty, health, note, panel, table } from "./parts.js";
import { clock, count, percent, secondsBetween, several, spaced, span } from "./words.js";

const MOST_ROWS = 200;
const URGENCY = ["bad", "warn"];

/**
 * @param {Camera} camera
 * @param {string} now
 */
function cameraRow(camera, now) {
  const { accepted, colourless, redated, last_crop: last, delay_seconds: delay } = camera;
  const refusals = Object.entries(camera.refused).map(([reason, times]) =>
    badge("warn", `${spaced(reason)} × ${count(times)}`),
  );
  /** @type {(...lines: import("./dom.js").Child[]) => HTMLElement} */
  const cell = (...lines) => h("div", { class: "lines" }, ...lines);
  return [
    cell(h("b", {}, camera.id), note(camera.feed, camera.zone && ` · zone ${camera.zone}`)),
    badge(...health(camera)),
    cell(
      last ? `${span(Math.max(0, secondsBetween(last, now)))} ago` : "–",
      delay !== null && delay > 5 && note(`arrives ${span(delay)} late`),
      delay !== null && delay < -5 && note(`its clock is ${span(-delay)} ahead`),
    ),
    cell(
      count(accepted),
      colourless > 0 && note(`${percent(colourless / accepted)} colourless`),
      redated > 0 && note(`${count(redated)} dated on arrival`),
    ),
    refusals.length === 0
      ? "–"
      : cell(h("div", { class: "tally" }, ...refusals), note(camera.last_refusal)),
  ];
}

/** @param {Link} link */
function linkRow(link) {
  const { low_seconds: low, median_seconds: median, high_seconds: high } = link;
  const range = low !== null && high !== null && note(` · mostly ${span(low)} to ${span(high)}`);
  return [
    h("span", {}, `${link.from} → ${link.to} `, link.stated && badge("plain", "stated")),
    h("span", {}, median === null ? "not yet taken" : h("b", {}, span(median)), range),
    percent(link.share),
    count(Math.round(link.transits)),
  ];
}

/** @param {Status} status */
function followers({ followers }) {
  const rows = followers.map(({ name, lag, missed }) => [
    h("b", {}, name),
    lag > 100 ? badge("warn", `${several(lag, "event")} behind`) : badge("good", "up to date"),
    missed > 0 ? badge("bad", several(missed, "event")) : "–",
  ]);
  return table(["Destination", "State", "Lost to retention"], rows);
}

/** @returns {View} */
export function cameras() {
  const [list, drawing, transits, sinks] = [h("div"), h("div"), h("div"), h("div")];
  const [since, legend, more, about] = [note(), note(), note(), note()];
  const root = h(
    "div",
    { class: "stack" },
    panel("Cameras", since, list),
    h(
      "div",
      { class: "columns even" },
      h(
        "div",
        { class: "stack" },
        panel("Camera graph", legend, drawing),
        panel("Events go to", null, sinks),
      ),
      panel("Links", more, transits),
    ),
    about,
  );
  return {
    title: "Cameras",
    root,
    async update(status) {
      /** @type {LinkPage} */
      const { links, next } = await ask("links", { limit: MOST_ROWS });
      const rank = (/** @type {Camera} */ camera) => (URGENCY.indexOf(health(camera)[0]) + 3) % 3;
      const worst = status.cameras.toSorted((a, b) => rank(a) - rank(b)).slice(0, MOST_ROWS);
      const rows = worst.map((camera) => cameraRow(camera, status.now));
      const part = worst.length < status.cameras.length && `The ${MOST_ROWS} least healthy. `;
      show(since, part, `Counted since ${clock(status.started)}`);
      show(list, table(["Camera", "State", "Last crop", "Accepted", "Refused"], rows));
      show(legend, caption(status.cameras, links));
      show(drawing, graph(status.cameras, links));
      show(more, next && `The ${MOST_ROWS} most used`);
      show(
        transits,
        links.length > 0
          ? table(["Link", "Transit", "Share leaving", "Transits"], links.map(linkRow))
          : empty("No links yet", "reidd learns them as it sees people go between cameras."),
      );
      show(sinks, followers(status));
      show(about, `reidd ${status.version} · model ${status.model.slice(0, 12)}`);
    },
  };
}
