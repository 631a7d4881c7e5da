// The front page: who is about, and what the cameras have just seen.

/** @import {IdentityPage, LinkPage, Status, TrackPage, View} from "./types.js" */
import { ask, hasToken } from "./daemon.js";
import { button, h, show } from "./dom.js";
import { caption, graph } from "./graph.js";
import * as parts from "./parts.js";
import { empty, note, panel } from "./parts.js";
import { count, secondsBetween } from "./words.js";

/** Rows stay put for this long after a mouse moves over them, so that they can be clicked. */
const STEADY_MILLIS = 1500;
const RATE_SECONDS = 20;

/**
 * @param {string} label
 * @param {string} value
 * @param {string} [tone]
 */
const figure = (label, value, tone = "") =>
  h("li", { class: `panel ${tone}` }, note(label), h("b", {}, value));

/** @param {Status} status */
function firstSteps({ cameras, last_event }) {
  if (Number(last_event) > 0) {
    return empty("No one is about", "People stay here until they expire. History has the rest.");
  }
  const camera = encodeURIComponent(cameras[0]?.id ?? "").replaceAll("'", "%27");
  const address = new URL(`v1/cameras/${camera}/crops`, document.baseURI);
  const token = hasToken() ? '-H "Authorization: Bearer $TOKEN" ' : "";
  return empty(
    "Waiting for the first crop",
    h("p", {}, "Point a camera's feed at reidd, or send a picture of one person to try it:"),
    h("pre", {}, `curl ${token}--data-binary @person.jpg \\\n  '${address}'`),
    h("a", { href: "#/cameras" }, "If crops are being refused, Cameras says why"),
  );
}

/**
 * @param {Status} first
 * @param {() => void} refresh
 * @returns {View}
 */
export function live(first, refresh) {
  const figures = h("ul", { class: "figures" });
  const journeys = h("ul", { class: "journeys" });
  const sightings = h("ul", { class: "sightings" });
  const [noJourneys, noSightings, drawing, legend] = [h("div"), h("div"), h("div"), note()];
  const camera = parts.cameraChoice(first.cameras, "All cameras");
  camera.ariaLabel = "Camera";
  let [paused, steadyUntil] = [false, 0];
  const pause = button("Pause", () => {
    paused = !paused;
    show(pause, paused ? "Resume" : "Pause");
    refresh();
  });
  camera.addEventListener("change", () => (paused ? pause.click() : refresh()));
  for (const list of [journeys, sightings]) {
    list.addEventListener("mousemove", () => {
      steadyUntil = Date.now() + STEADY_MILLIS;
    });
  }
  /** @type {{now: string, crops: number}[]} */
  let totals = [];

  /** @param {Status} status */
  function summarise({ cameras, events, identities, now }) {
    const crops = cameras.reduce((sum, { accepted }) => sum + accepted, 0);
    const recent = totals.filter((then) => secondsBetween(then.now, now) < RATE_SECONDS);
    totals = [...recent.filter((then) => then.crops <= crops), { now, crops }];
    const then = totals[0] ?? { now, crops };
    const elapsed = secondsBetween(then.now, now);
    const tones = cameras.map((camera) => parts.health(camera)[0]);
    const working = tones.filter((tone) => tone === "good").length;
    const trouble = ["bad", "warn"].find((worst) => tones.some((tone) => tone === worst));
    show(
      figures,
      figure("In the gallery", count(identities)),
      figure("Matches since start", count(events["reidd.identity.matched"] ?? 0)),
      figure("Crops a second", elapsed >= 1 ? ((crops - then.crops) / elapsed).toFixed(1) : "–"),
      figure("Cameras receiving", `${count(working)} of ${count(cameras.length)}`, trouble),
    );
  }

  const controls = h("div", { class: "actions" }, camera, pause);
  const all = h("a", { href: "#/history" }, "All sightings");
  const side = h(
    "div",
    { class: "stack" },
    panel("Camera graph", legend, drawing),
    panel("Latest sightings", all, sightings, noSightings),
  );
  const people = panel("Journeys", controls, journeys, noJourneys);
  return {
    title: "Live",
    root: h("div", { class: "stack" }, figures, h("div", { class: "columns" }, people, side)),
    async update(status) {
      summarise(status);
      if (paused) return;
      /** @type {[IdentityPage, TrackPage, LinkPage]} */
      const [{ identities }, { tracks }, { links }] = await Promise.all([
        ask("identities", { camera: camera.value, limit: 12 }),
        ask("tracks", { camera: camera.value, limit: 15 }),
        ask("links"),
      ]);
      show(legend, caption(status.cameras, links));
      show(drawing, graph(status.cameras, links));
      if (paused || Date.now() < steadyUntil) return;
      show(journeys, ...identities.map((identity) => parts.journey(identity)));
      show(noJourneys, identities.length === 0 && firstSteps(status));
      show(sightings, ...tracks.map(parts.sighting));
      show(noSightings, tracks.length === 0 && empty("None yet", "Each pass shows up here."));
    },
  };
}
