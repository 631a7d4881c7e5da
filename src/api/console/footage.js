// In an opened replay: a sighting's frame and clip, and a whole journey as files.

/** @import {Site, Track} from "./types.js" */
import { call, download } from "./daemon.js";
import { confirm, present } from "./dialog.js";
import { button, h, show } from "./dom.js";
import { showFailure } from "./failure.js";
import { note } from "./parts.js";
import { clock, isolated } from "./words.js";

/** The daemon cuts and encodes a video while it is waited for. */
const PATIENCE_MILLIS = 20 * 60 * 1000;

/** @param {Site} site */
export const hasFootage = ({ recording, caller }) =>
  Boolean(recording?.has_video) && caller.scopes.includes("operate");

/** @param {Track} track */
async function watch(track) {
  const [screen, status] = [h("div", { class: "footage" }), note("Cutting the clip…")];
  const failure = h("p", { class: "failure", role: "alert" });
  const title = `${isolated(track.camera)} at ${clock(track.first)}`;
  const dialog = present(title, [track.identity], screen, status, failure);
  const closing = new AbortController();
  /** @param {string} name */
  async function load(name) {
    const options = { signal: closing.signal, patience: PATIENCE_MILLIS };
    const reply = await call(`tracks/${track.track_key}/${name}`, { blur: "false" }, options);
    const url = URL.createObjectURL(await reply.blob());
    dialog.addEventListener("close", () => URL.revokeObjectURL(url));
    return url;
  }
  dialog.addEventListener("close", () => closing.abort());
  try {
    const poster = await load("frame");
    show(screen, h("img", { src: poster, alt: "The frame of this sighting" }));
    const video = h("video", { src: await load("clip"), poster, controls: true, autoplay: true });
    video.muted = true;
    show(screen, video);
  } catch (error) {
    showFailure(failure, error);
  }
  show(status);
}

/** @param {Track} track */
export const playButton = (track) =>
  button("Play", () => watch(track), { class: "small", "data-key": `play ${track.track_key}` });

/** @param {string} id */
export function askToSave(id) {
  const blur = h("input", { type: "checkbox", checked: true });
  const text = "You get one video of every sighting, and a page with a picture of each.";
  const choice = h("label", {}, blur, " Blur everything but this person");
  const progress = h("p", { role: "status" });
  /** @param {AbortSignal} signal */
  async function act(signal) {
    const [query, options] = [
      { blur: String(blur.checked) },
      { signal, patience: PATIENCE_MILLIS },
    ];
    try {
      show(progress, "Making the page…");
      await download(`journey-${id}.html`, `identities/${id}/page`, query, options);
      show(progress, "Making the video. This can take a few minutes…");
      await download(`journey-${id}.mp4`, `identities/${id}/video`, query, options);
    } finally {
      show(progress);
    }
  }
  confirm("Save this journey?", [h("p", {}, text), choice, progress], {
    about: [id],
    label: "Save",
    act,
  });
}
