// One identity: its way across the cameras, the evidence for each step, export and erasure.

/** @import {Erasure, Identity, Track, View} from "./types.js" */
import { ask, call, explain, Refusal } from "./daemon.js";
import { button, h, show, svg } from "./dom.js";
import * as parts from "./parts.js";
import { badge, empty, note, panel, time } from "./parts.js";
import { discardPictures, thumbnail } from "./thumbnail.js";
import { clock, percent, secondsBetween, several, span } from "./words.js";

const LANE = 40;
/** With more tracks than this, the timeline has no room for probabilities. */
const MOST_LABELLED = 12;

/**
 * A lane for each camera, with time running to the right.
 * @param {Identity} identity
 */
function timeline({ id, tracks }) {
  const cameras = [...new Set(tracks.map((track) => track.camera))];
  const start = Math.min(...tracks.map((track) => Date.parse(track.first)));
  const length = Math.max(1000, ...tracks.map((track) => Date.parse(track.last) - start));
  /** @param {string} at */
  const x = (at) => `${4 + (92 * (Date.parse(at) - start)) / length}%`;
  /** @param {string} camera */
  const y = (camera) => (cameras.indexOf(camera) + 0.6) * LANE;
  /** @type {(kind: string, x1: string, y1: number, x2: string, y2: number) => SVGElement} */
  const line = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });

  const ways = tracks.map((track, place) => {
    const before = tracks[place - 1];
    const kind = `way ${track.decided === "created" ? "plain" : parts.confidence(track.probability)}`;
    return before && line(kind, x(before.last), y(before.camera), x(track.first), y(track.camera));
  });
  const marks = tracks.flatMap((track) => {
    const [lane, linked] = [y(track.camera), track.decided !== "created"];
    const label = svg("text", { x: x(track.first), y: lane - 11 }, percent(track.probability));
    return [
      line("pass", x(track.first), lane, x(track.last), lane),
      linked && tracks.length <= MOST_LABELLED && label,
    ];
  });
  const lanes = cameras.map((camera) => line("lane", "0", y(camera), "100%", y(camera)));
  const label = `Timeline across ${cameras.join(", ")}. The list below gives each step.`;
  const size = { width: "100%", height: cameras.length * LANE };
  const ticks = [0, 0.5, 1].map((share) => note(clock(start + share * length)));
  return h(
    "div",
    { class: "timeline", "--hue": parts.hue(id) },
    h("div", { class: "lanes" }, ...cameras.map((camera) => h("span", { title: camera }, camera))),
    svg("svg", { ...size, role: "img", "aria-label": label }, ...lanes, ...ways, ...marks),
    h("div", { class: "ticks" }, ...ticks),
  );
}

/**
 * @param {Track} track
 * @param {Track | undefined} before
 */
function step(track, before) {
  const { runner_up: rival, crop, crops, probability } = track;
  const isNew = track.decided === "created";
  const source = crop.path ?? crop.ref;
  const length = crops === null ? "in view" : `${several(crops, "crop")}`;
  return h(
    "li",
    { class: "step" },
    thumbnail(track),
    h(
      "div",
      {},
      h("div", {}, h("b", {}, track.camera), time(track.first), ...parts.flags(track)),
      note(before ? `${parts.transit(before, track)} after ${before.camera}` : "First sighting"),
      note(`Track ${track.track} · ${length}`, source && ` · ${source}`),
    ),
    h(
      "div",
      { class: `odds ${isNew ? "plain" : parts.confidence(probability)}` },
      h("span", {}, h("b", {}, percent(probability)), isNew ? " someone new" : " this person"),
      h("span", { class: "bar", "--share": probability }),
      rival &&
        rival.probability >= 0.01 &&
        note(
          `${percent(rival.probability)} runner-up `,
          parts.identityLink(rival.identity, track.track_key),
        ),
    ),
  );
}

/**
 * @param {string} asked The id in the address, which may have been merged into another.
 * @returns {View}
 */
export function identity(asked) {
  const path = `identities/${encodeURIComponent(asked)}`;
  const [heading, chart] = [h("div", { class: "heading" }), h("div")];
  const steps = h("ol", { class: "steps" });
  const failure = h("p", { class: "failure", role: "alert" });
  const root = h("div", { class: "stack" });
  let erased = false;

  /** @param {() => Promise<void>} act */
  const attempt = (act) => () => {
    show(failure);
    act().catch((error) => show(failure, explain(error)));
  };
  const save = attempt(async () => {
    const href = URL.createObjectURL(await (await call(`${path}/export`)).blob());
    h("a", { href, download: `${asked}.json` }).click();
    URL.revokeObjectURL(href);
  });
  const forget = attempt(async () => {
    dialog.close();
    /** @type {Erasure} */
    const erasure = await ask(path, {}, { method: "DELETE" });
    erased = true;
    discardPictures();
    dismiss(`${erasure.identity} is forgotten`, erasure.note);
  });
  const dialog = h(
    "dialog",
    { "aria-labelledby": "forget-title" },
    h("h2", { id: "forget-title" }, "Forget this identity?"),
    h("p", {}, "Its embeddings, thumbnails and history are erased. This cannot be undone."),
    h(
      "div",
      { class: "actions" },
      button("Cancel", () => dialog.close(), { autofocus: true }),
      button("Forget for good", forget, { class: "danger" }),
    ),
  );
  const actions = h(
    "div",
    { class: "actions" },
    button("Export", save),
    button("Forget…", () => dialog.showModal()),
  );
  const page = [
    h("div", { class: "title" }, heading, actions),
    failure,
    panel("Journey", null, chart),
    panel("Sightings", null, steps),
    dialog,
  ];

  /**
   * @param {string} title
   * @param {string} why
   */
  function dismiss(title, why) {
    const back = h("a", { href: "#/" }, "Back to live sightings");
    show(root, h("div", { class: "panel" }, empty(title, h("p", {}, why), back)));
  }

  /** @param {Identity} found */
  function present(found) {
    const { id, tracks, track_count: total } = found;
    const cameras = new Set(tracks.map((track) => track.camera)).size;
    const stay = span(secondsBetween(found.first_seen, found.last_seen));
    show(
      heading,
      h("h2", { class: "identity", "--hue": parts.hue(id) }, id),
      found.state === "live" ? badge("good", "in the gallery") : badge("plain", "expired"),
      note(`${several(total, "sighting")} on ${several(cameras, "camera")} over ${stay}`),
      id !== asked.toLowerCase() && note(`${asked} was merged into this identity`),
      total > tracks.length && note(`The latest ${tracks.length} are shown; an export has all`),
    );
    show(chart, tracks.length > 0 && timeline(found));
    show(steps, ...tracks.map((track, place) => step(track, tracks[place - 1])));
    show(root, ...page);
  }

  return {
    title: `Identity ${asked}`,
    root,
    async update() {
      try {
        const found = erased || (await ask(path));
        if (!erased) present(found);
      } catch (error) {
        if (!(error instanceof Refusal && [400, 404].includes(error.status))) throw error;
        if (!erased) dismiss("No such identity", error.message);
      }
    },
  };
}
