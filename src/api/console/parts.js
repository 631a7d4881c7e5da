// Pieces that several views share.

/** @import {Child} from "./dom.js" */
/** @import {Camera, Identity, Track} from "./types.js" */
import { h } from "./dom.js";
import { thumbnail } from "./thumbnail.js";
import { clock, percent, secondsBetween, several, spaced, span } from "./words.js";

const QUIET_MILLIS = 3600 * 1000;

/**
 * Ids are random, so their first digits make a fair colour.
 * @param {string} id
 */
export const hue = (id) => Number.parseInt(id.slice(0, 4), 36) % 360;

/**
 * @param {string} id
 * @param {string} [key] Tells apart several links to one identity.
 */
export const identityLink = (id, key = id) =>
  h("a", { class: "identity", href: `#/identity/${id}`, "--hue": hue(id), "data-key": key }, id);

/**
 * @param {string} title
 * @param {Child} aside
 * @param {Child[]} children
 */
export const panel = (title, aside, ...children) =>
  h("section", { class: "panel" }, h("header", {}, h("h2", {}, title), aside), ...children);

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) =>
  h("div", { class: "empty" }, h("strong", {}, title), h("div", {}, ...advice));

/**
 * @param {"good" | "warn" | "bad" | "plain"} tone
 * @param {string} text
 */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/** @param {Child[]} children */
export const note = (...children) => h("span", { class: "note" }, ...children);

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => h("label", { class: "field" }, label, control);

/** @param {string} at */
export const time = (at) => h("time", { datetime: at, title: at }, clock(at));

/**
 * On a phone each row becomes a card, and each cell shows its heading.
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const head = h("tr", {}, ...headings.map((text) => h("th", { scope: "col" }, text)));
  const body = rows.map((cells) =>
    h("tr", {}, ...cells.map((cell, i) => h("td", { "data-heading": headings[i] }, cell))),
  );
  return h("table", {}, h("thead", {}, head), h("tbody", {}, ...body));
}

/**
 * @param {{id: string}[]} cameras
 * @param {string} none The choice of no camera.
 */
export function cameraChoice(cameras, none) {
  const options = cameras.map(({ id }) => h("option", { value: id }, id));
  return h("select", {}, h("option", { value: "" }, none), ...options);
}

/**
 * @param {Camera} camera
 * @returns {["good" | "warn" | "bad" | "plain", string]}
 */
export function health({ silent, accepted, refused, last_crop: last }) {
  const refusals = Object.values(refused).reduce((sum, count) => sum + count, 0);
  if (silent) return ["bad", "silent"];
  if (refusals > accepted / 10) return ["warn", "many refusals"];
  if (last === null) return ["plain", "no crops yet"];
  return Date.now() - Date.parse(last) < QUIET_MILLIS ? ["good", "receiving"] : ["plain", "quiet"];
}

/** @param {number} probability */
export const confidence = (probability) => (probability >= 0.8 ? "good" : "warn");

/** @param {Track} track */
export function verdict({ decided, probability }) {
  if (decided === "created") return badge("plain", "new");
  return badge(confidence(probability), `${decided ?? "decided"} ${percent(probability)}`);
}

/** @param {Track} track */
export const flags = (track) => track.flags.map((flag) => badge("warn", spaced(flag)));

/**
 * @param {Track} before
 * @param {Track} track
 */
export const transit = (before, track) => span(secondsBetween(before.last, track.first));

/**
 * One track in a list.
 * @param {Track} track
 */
export function sighting(track) {
  const { previous } = track;
  const origin = previous && `from ${previous.camera} in ${span(previous.transit_seconds)}`;
  return h(
    "li",
    { class: "sighting" },
    thumbnail(track),
    h(
      "div",
      {},
      h("div", {}, h("b", {}, track.camera), origin && note(origin)),
      h("div", {}, identityLink(track.identity, track.track_key), verdict(track), ...flags(track)),
    ),
    time(track.first),
  );
}

/**
 * One identity in a list: its latest tracks, as a strip.
 * @param {Identity} identity
 * @param {Child} [lead] Goes before it.
 */
export function journey(identity, lead) {
  const { tracks } = identity;
  const stops = tracks.flatMap((track, place) => {
    const before = tracks[place - 1];
    const sure = track.decided !== "created" && percent(track.probability);
    const hop = h(
      "li",
      { class: `hop ${sure ? confidence(track.probability) : "plain"}` },
      h("span", {}, before && transit(before, track)),
      h("b", { title: "The chance that this is the same person" }, sure || "merged"),
    );
    const camera = h("span", { title: track.camera }, track.camera);
    return [before && hop, h("li", { class: "stop" }, thumbnail(track), camera)];
  });
  return h(
    "li",
    { class: "journey" },
    lead,
    h(
      "div",
      { class: "who" },
      identityLink(identity.id),
      note(several(identity.track_count, "sighting")),
      note("last at ", time(identity.last_seen)),
    ),
    h("div", { class: "strip" }, h("ol", {}, ...stops)),
  );
}
