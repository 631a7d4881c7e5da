// <track-picture key="17">: a track's thumbnail. An <img> cannot send a token, so the picture is
// fetched, and lives in a shadow tree where it does not count as a change to the page.

import { call } from "./daemon.js";
import { h } from "./dom.js";

const MOST_KEPT = 400;
/** @type {Map<string, Promise<string | undefined>>} Object URLs, the least recently used first. */
const pictures = new Map();

/** @param {string} key */
function discard(key) {
  pictures.get(key)?.then((url) => url && URL.revokeObjectURL(url));
  pictures.delete(key);
}

export function discardPictures() {
  for (const key of pictures.keys()) discard(key);
}

/** @param {string} key */
async function download(key) {
  try {
    return URL.createObjectURL(await (await call(`tracks/${key}/thumbnail`)).blob());
  } catch {
    pictures.delete(key);
    return undefined;
  }
}

/** @param {string} key */
function picture(key) {
  const url = pictures.get(key) ?? download(key);
  pictures.delete(key);
  pictures.set(key, url);
  const [oldest] = pictures.keys();
  if (oldest && pictures.size > MOST_KEPT) discard(oldest);
  return url;
}

customElements.define(
  "track-picture",
  class extends HTMLElement {
    async connectedCallback() {
      const src = await picture(this.getAttribute("key") ?? "");
      if (src && !this.shadowRoot) {
        this.attachShadow({ mode: "open" }).append(h("img", { src, alt: "", part: "picture" }));
      }
    }
  },
);

/** @param {import("./types.js").Track} track */
export function thumbnail(track) {
  if (!track.thumbnail) return null;
  const element = document.createElement("track-picture");
  element.setAttribute("key", track.track_key);
  return element;
}
