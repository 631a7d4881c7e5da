// Every camera in a line, the links between them, and where events go.

/** @import {Camera, Status, View} from "./types.js" */
import { amend, parameter } from "./address.js";
import { pager } from "./controls.js";
import { h, show } from "./dom.js";
import { cameraGraph } from "./graph.js";
import { health, lastCrop } from "./health.js";
import { linkTable } from "./links.js";
import { hasWords } from "./names.js";
import { badge, cameraLink, empty, field, note, panel, refusals, table } from "./parts.js";
import { accuracy, learningBadge, learningFacts } from "./quality.js";
import { count, several } from "./words.js";

const ROWS = 15;
const URGENCY = { bad: 0, warn: 1, good: 2, plain: 2 };
/** A follower is always a few events behind on a busy site. */
const USUAL_LAG = 100;

/**
 * The cameras whose name, zone, feed or state have the words sought, those in trouble first.
 * @param {Status} status
 * @param {string} sought
 */
function select({ cameras, now }, sought) {
  const fits = (/** @type {Camera} */ camera) =>
    hasWords([camera.id, camera.zone, camera.feed, health(camera, now)[1]].join(" "), sought);
  const urgency = (/** @type {Camera} */ camera) => URGENCY[health(camera, now)[0]];
  return cameras.filter(fits).toSorted((a, b) => urgency(a) - urgency(b));
}

/**
 * @param {Camera} camera
 * @param {string} now
 */
const row = (camera, now) =>
  h(
    "li",
    { class: "camera-row" },
    h("div", {}, cameraLink(camera.id), camera.zone && note(" ", h("bdi", {}, camera.zone))),
    note(camera.last_crop && lastCrop(camera, now)),
    badge(...health(camera, now)),
  );

/** @param {Status} status */
function followers({ followers }) {
  const rows = followers.map(({ name, lag, missed }) => [
    h("b", {}, name),
    lag > USUAL_LAG
      ? badge("warn", `${several(lag, "event")} behind`)
      : badge("good", "up to date"),
    missed > 0 ? badge("bad", several(missed, "event")) : "–",
  ]);
  return table(["Destination", "State", "Lost to retention"], rows);
}

/** @param {Status} status */
function strays({ dropped }) {
  const rows = Object.entries(dropped).map(([feed, reasons]) => [feed, refusals(reasons)]);
  const since = note("Since reidd started");
  return rows.length > 0 && panel("Dropped, of no known camera", since, table(["By", "Why"], rows));
}

/** @returns {View} */
export function cameras() {
  const [pages, graph, links] = [pager("from"), cameraGraph(), linkTable()];
  const filter = h("input", { type: "search", placeholder: "Name, zone or state" });
  filter.value = parameter("find");
  filter.addEventListener("input", () => {
    amend({ find: filter.value });
    pages.rewind();
  });
  const [list, nothing, sinks] = [h("ul"), h("div"), h("div")];
  const [total, about] = [note(), note()];
  const controls = h("div", { class: "controls" }, field("Find a camera", filter), total);
  const [left, right] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const listed = panel("Cameras", pages.root, controls, list, nothing);
  const destinations = panel("Events go to", null, sinks);
  right.append(graph.root, links.root);

  return {
    title: "Cameras",
    root: h("div", { class: "stack" }, h("div", { class: "columns even" }, left, right), about),
    async update(status) {
      const found = select(status, parameter("find"));
      const start = Number(pages.cursor()) || 0;
      pages.setNext(start + ROWS < found.length ? String(start + ROWS) : null);
      show(total, `${count(found.length)} of ${several(status.cameras.length, "camera")}`);
      show(list, ...found.slice(start, start + ROWS).map((camera) => row(camera, status.now)));
      show(nothing, found.length === 0 && empty("No such camera", "Try part of its name."));
      show(sinks, followers(status));
      show(
        left,
        listed,
        strays(status),
        panel(
          "Accuracy",
          note("Its own estimate, of recent sightings"),
          accuracy(status.quality.site),
        ),
        panel("Learning", learningBadge(status.learning), learningFacts(status.learning)),
        destinations,
      );
      show(about, `reidd ${status.version} · model ${status.model.slice(0, 12)}`);
      await Promise.all([graph.update(status), links.update()]);
    },
  };
}
