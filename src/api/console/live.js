// The front page: who is about, and what the cameras have just seen.

/** @import {Identity, IdentityPage, Site, Status, Track, TrackPage, View} from "./types.js" */
import { href, parameter } from "./address.js";
import { cameraChoice, choice } from "./controls.js";
import { ask, erasures, hasToken, lookUp } from "./daemon.js";
import { button, h, show } from "./dom.js";
import { cameraGraph } from "./graph.js";
import { health } from "./health.js";
import { refresh } from "./loop.js";
import { empty, figure, panel } from "./parts.js";
import { journey, sighting } from "./rows.js";
import { count, isolated, secondsBetween } from "./words.js";

/** Rows stay put for this long after a mouse moves over them, so that they can be clicked. */
const STEADY_MILLIS = 1500;
const RATE_SECONDS = 20;
const MOST_AREAS = 3;

/** @typedef {{identities: Identity[], tracks: Track[]}} Rows */

/** @param {Status} status */
function noOne({ cameras, identities, last_event }) {
  if (identities > 0 && (parameter("camera") || parameter("tag"))) {
    const title = parameter("tag") ? "No one here has this tag" : "No one at this camera";
    return empty(title, h("a", { href: "#/" }, `See all ${count(identities)} in the gallery`));
  }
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

/** The figures across the top. */
function overview() {
  const root = h("ul", { class: "figures" });
  /** @type {{now: string, crops: number}[]} */
  let totals = [];

  /** @param {Status} status */
  function update({ cameras, identities, in_view: inView, now }) {
    const crops = cameras.reduce((sum, { accepted }) => sum + accepted, 0);
    const recent = totals.filter((then) => secondsBetween(then.now, now) < RATE_SECONDS);
    totals = [...recent.filter((then) => then.crops <= crops), { now, crops }];
    const then = totals[0] ?? { now, crops };
    const elapsed = secondsBetween(then.now, now);
    const tones = cameras.map((camera) => health(camera, now)[0]);
    const working = tones.filter((tone) => tone === "good").length;
    const trouble = ["bad", "warn"].find((worst) => tones.some((tone) => tone === worst));
    const occupied = inView.areas.filter(({ people }) => people > 0).slice(0, MOST_AREAS);
    const areas = occupied.map(({ id, people }) => `${count(people)} in ${isolated(id)}`);
    show(
      root,
      figure("In view now", count(inView.people), "", areas.join(" · ")),
      figure("Seen lately", count(identities), "", "identities in the gallery"),
      figure("Crops a second", elapsed >= 1 ? ((crops - then.crops) / elapsed).toFixed(1) : "–"),
      figure("Cameras in order", `${count(working)} of ${count(cameras.length)}`, trouble),
    );
  }
  return { root, update };
}

/** @returns {Promise<Rows>} */
async function latest() {
  const filter = { camera: parameter("camera"), order: "time" };
  /** @type {[IdentityPage, TrackPage]} */
  const [{ identities }, { tracks }] = await Promise.all([
    ask("identities", { ...filter, tag: parameter("tag"), limit: 12 }),
    ask("tracks", { ...filter, limit: 15 }),
  ]);
  return { identities, tracks };
}

/**
 * The same rows, less the sightings that have since been erased.
 * @param {Rows} rows
 */
async function withoutErased({ identities, tracks }) {
  /** @param {Track[]} all */
  async function kept(all) {
    const found = await Promise.all(all.map((track) => lookUp(`tracks/${track.track_key}`)));
    return all.filter((_, place) => found[place]);
  }
  const checked = identities.map(async (one) => ({ ...one, tracks: await kept(one.tracks) }));
  const remaining = (await Promise.all(checked)).filter((one) => one.tracks.length > 0);
  return { identities: remaining, tracks: await kept(tracks) };
}

/**
 * @param {Status} first
 * @param {Site} site
 * @returns {View}
 */
export function live(first, site) {
  const [figures, graph] = [overview(), cameraGraph()];
  const journeys = h("ul", { class: "journeys" });
  const sightings = h("ul", { class: "sightings" });
  const [noJourneys, noSightings] = [h("div"), h("div")];
  /** @type {Rows} */
  let rows = { identities: [], tracks: [] };
  let [paused, steadyUntil, erasuresSeen] = [false, 0, erasures(first)];

  const pause = button("Pause", () => {
    paused = !paused;
    show(pause, paused ? "Resume" : "Pause");
    refresh();
  });
  const [camera, tag] = [cameraChoice(first.cameras), choice("tag", "Everyone", site.tags)];
  [camera.ariaLabel, tag.ariaLabel] = ["Camera", "Tag"];
  const controls = h("div", { class: "actions" }, camera, site.tags.length > 0 && tag, pause);
  controls.addEventListener("change", () => {
    steadyUntil = 0;
    if (paused) pause.click();
  });
  for (const list of [journeys, sightings]) {
    list.addEventListener("mousemove", () => {
      steadyUntil = Date.now() + STEADY_MILLIS;
    });
  }
  const isHeld = () => paused || Date.now() < steadyUntil;

  const all = h("a", {}, "All sightings");
  const recent = panel("Latest sightings", all, sightings, noSightings);
  const side = h("div", { class: "stack" }, graph.root, recent);
  const people = panel("Journeys", controls, journeys, noJourneys);
  return {
    title: "Live",
    root: h("div", { class: "stack" }, figures.root, h("div", { class: "columns" }, people, side)),
    async update(status, site) {
      figures.update(status);
      all.href = href("history", { camera: parameter("camera") });
      const [fresh] = await Promise.all([
        paused ? rows : latest(),
        graph.update(status, parameter("camera")),
      ]);
      if (!isHeld() && fresh !== rows) rows = fresh;
      else if (erasures(status) !== erasuresSeen) rows = await withoutErased(rows);
      else return;
      erasuresSeen = erasures(status);
      show(journeys, ...rows.identities.map((identity) => journey(identity)));
      show(noJourneys, rows.identities.length === 0 && noOne(status));
      show(sightings, ...rows.tracks.map((track) => sighting(track, site)));
      show(noSightings, rows.tracks.length === 0 && empty("None yet", "Each pass shows up here."));
    },
  };
}
