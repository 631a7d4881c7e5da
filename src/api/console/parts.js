// Pieces that several views share.

/** @import {Child} from "./dom.js" */
/** @import {Tone, Track} from "./types.js" */
import { href } from "./address.js";
import { h } from "./dom.js";
import { shorten } from "./names.js";
import { clock, count, spaced } from "./words.js";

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
 * A link to a track's identity, which marks that track in the journey.
 * @param {Track} track
 */
export function sightingLink({ identity, track_key: key }) {
  const link = identityLink(identity, key);
  link.href = href(`identity/${identity}`, { track: key });
  return link;
}

/**
 * Set apart, so that a name written from right to left does not turn the words around it.
 * @param {string} id
 * @param {number} [most] Letters.
 */
export const cameraName = (id, most) => h("bdi", { title: most && id }, shorten(id, most));

/**
 * @param {string} id
 * @param {string} [key] Tells apart several links to one camera.
 * @param {number} [most] Letters.
 */
export const cameraLink = (id, key = "", most = undefined) =>
  h(
    "a",
    { class: "camera", href: href("camera", { id }), "data-key": `camera ${id} ${key}` },
    cameraName(id, most),
  );

/**
 * @param {string} from
 * @param {string} to
 */
export const way = (from, to) =>
  h("span", { class: "way" }, cameraLink(from, to), " → ", cameraLink(to, from));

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
 * @param {Tone | "tag"} tone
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
 * Named values. Those with nothing to say are left out.
 * @param {Record<string, Child>} values
 */
export function facts(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return h("dl", {}, ...given.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

/**
 * @param {string} label
 * @param {string} value
 * @param {string} [tone]
 * @param {Child} [remark]
 */
export const figure = (label, value, tone = "", remark = null) =>
  h("li", { class: `panel ${tone}` }, note(label), h("b", {}, value), remark && note(remark));

/**
 * @param {Tone | "tag"} tone
 * @param {string} title
 * @param {Child[]} children
 */
export const notice = (tone, title, ...children) =>
  h("p", { class: `notice ${tone}` }, h("b", {}, h("bdi", {}, title)), ...children);

/** @param {Record<string, number>} reasons */
export function refusals(reasons) {
  const each = Object.entries(reasons).map(([why, times]) => `${spaced(why)} × ${count(times)}`);
  return h("div", { class: "tally" }, ...each.map((text) => badge("warn", text)));
}

/** @param {number} probability */
export const confidence = (probability) => (probability >= 0.8 ? "good" : "warn");
