// One camera: its health, its neighbours, and what it has just seen.

/** @import {Child} from "./dom.js" */
/** @import {Camera, TrackPage, View} from "./types.js" */
import { href } from "./address.js";
import { ask } from "./daemon.js";
import { h, show } from "./dom.js";
import { cameraGraph } from "./graph.js";
import { health, lastCrop } from "./health.js";
import { linkTable } from "./links.js";
import { badge, cameraName, empty, facts, note, notice, panel, refusals } from "./parts.js";
import { accuracy } from "./quality.js";
import { sighting } from "./rows.js";
import { viewfinder } from "./viewfinder.js";
import { clock, count, percent, span } from "./words.js";

/** A delay or a clock's lead of less than this is not worth a remark. */
const USUAL_DELAY_SECONDS = 5;

/**
 * @param {Camera} camera
 * @param {string} now
 */
function crops(camera, now) {
  const { accepted, colourless, redated, latest } = camera;
  const { placeholder_ids: placeholders, shared_ids: shared } = camera;
  const delay = camera.delay_seconds ?? 0;
  /** @type {(...lines: Child[]) => HTMLElement} */
  const cell = (...lines) => h("div", { class: "lines" }, ...lines);
  return facts({
    "Last crop": cell(
      lastCrop(camera, now),
      delay > USUAL_DELAY_SECONDS && note(`arrives ${span(delay)} late`),
      delay < -USUAL_DELAY_SECONDS && note(`its clock is ${span(-delay)} ahead`),
    ),
    "Latest crops":
      latest.length > 0 && `${latest.filter(Boolean).length} of ${latest.length} accepted`,
    Accepted: cell(
      count(accepted),
      colourless > 0 && note(`${percent(colourless / accepted)} colourless`),
      redated > 0 && note(`${count(redated)} dated on arrival`),
      placeholders > 0 && note(`${count(placeholders)} with a placeholder for a track id`),
      shared > 0 && note(`${count(shared)} with someone else's track id`),
    ),
    Refused: camera.last_refusal ? cell(refusals(camera.refused), note(camera.last_refusal)) : "0",
  });
}

/**
 * @param {string} id
 * @returns {View}
 */
export function camera(id) {
  const [graph, links] = [cameraGraph({ alwaysAround: true }), linkTable(id)];
  const [heading, since, counts] = [h("div", { class: "heading" }), note(), h("div")];
  const [sightings, nothing] = [h("ul", { class: "sightings" }), h("div")];
  const [trouble, shares] = [h("div"), h("div")];
  const picture = viewfinder(id);
  const more = h(
    "div",
    { class: "actions" },
    h("a", { href: href("history", { camera: id }) }, "All its sightings"),
    h("a", { href: href("reports", { camera: id }) }, "Its reports"),
  );
  const left = [
    panel("Crops", since, counts),
    panel("Accuracy", note("Its own estimate, of recent sightings"), shares),
    panel("Latest sightings", null, sightings, nothing),
  ];
  const page = [
    h("div", {}, h("div", { class: "title" }, heading, more), trouble),
    picture.root,
    h(
      "div",
      { class: "columns even" },
      h("div", { class: "stack" }, ...left),
      h("div", { class: "stack" }, graph.root, links.root),
    ),
  ];
  const root = h("div", { class: "stack" });

  return {
    title: `Camera ${id}`,
    root,
    async update(status, site) {
      const found = status.cameras.find((camera) => camera.id === id);
      if (!found) {
        const back = h("a", { href: "#/cameras" }, "See those that are configured");
        return show(root, h("div", { class: "panel" }, empty("No such camera", back)));
      }
      show(
        heading,
        h("h2", {}, cameraName(id)),
        badge(...health(found, status.now)),
        note(`Fed by ${found.feed}`, found.zone && " · zone ", h("bdi", {}, found.zone)),
      );
      show(since, `Counted since ${clock(status.started)}`);
      show(counts, crops(found, status.now));
      const { quality } = found;
      const notices = quality?.notices ?? [];
      show(trouble, ...notices.map(({ message }) => notice("warn", "Needs a look", message)));
      show(shares, quality && accuracy(quality, status.quality.site));
      show(root, ...page);
      /** @type {[TrackPage, void, void, void]} */
      const [{ tracks }] = await Promise.all([
        ask("tracks", { camera: id, order: "time", limit: 6 }),
        graph.update(status, id),
        links.update(),
        picture.update(site, found.feed === "video"),
      ]);
      show(sightings, ...tracks.map((track) => sighting(track, site)));
      show(nothing, tracks.length === 0 && empty("None yet", "Each pass shows up here."));
    },
  };
}
