// Every sighting that is still kept, by camera and time.

/** @import {Status, TrackPage, View} from "./types.js" */
import { ask } from "./daemon.js";
import { button, h, show } from "./dom.js";
import { cameraChoice, empty, field, panel, sighting } from "./parts.js";

/**
 * @param {Status} status
 * @param {() => void} refresh
 * @returns {View}
 */
export function history(status, refresh) {
  const camera = cameraChoice(status.cameras, "All cameras");
  const since = h("input", { type: "datetime-local" });
  const until = h("input", { type: "datetime-local" });
  const filters = h(
    "div",
    { class: "controls" },
    field("Camera", camera),
    field("From", since),
    field("To", until),
  );
  /** @type {string[]} The cursors that led to this page. */
  let trail = [];
  /** @type {string | null} */
  let next = null;
  /** @param {string[]} to */
  const turn = (to) => {
    trail = to;
    refresh();
  };
  filters.addEventListener("change", () => turn([]));
  const newer = button("Newer", () => turn(trail.slice(0, -1)));
  const older = button("Older", () => next && trail.at(-1) !== next && turn([...trail, next]));
  const list = h("ul", { class: "sightings wide" });
  const nothing = h("div");
  const paging = h("div", { class: "actions" }, newer, older);

  /** @param {HTMLInputElement} input */
  const instant = (input) => input.value && new Date(input.value).toISOString();

  return {
    title: "History",
    root: panel("Sightings", paging, filters, list, nothing),
    async update() {
      const query = { camera: camera.value, since: instant(since), until: instant(until) };
      /** @type {TrackPage} */
      const page = await ask("tracks", { ...query, cursor: trail.at(-1), limit: 48 });
      next = page.next;
      newer.disabled = trail.length === 0;
      older.disabled = next === null;
      show(list, ...page.tracks.map(sighting));
      const advice = Object.values(query).some(Boolean)
        ? "Try another camera, or a longer time."
        : "They appear once a camera sends crops, and stay for as long as their events are kept.";
      show(nothing, page.tracks.length === 0 && empty("No sightings", advice));
    },
  };
}
