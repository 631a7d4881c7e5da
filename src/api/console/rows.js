// Sightings and journeys, as lists show them.

/** @import {Child} from "./dom.js" */
/** @import {Identity, Origin, Site, Track} from "./types.js" */
import { href } from "./address.js";
import { h } from "./dom.js";
import { badge, cameraName, confidence, identityLink, note, sightingLink, time } from "./parts.js";
import { thumbnail } from "./thumbnail.js";
import { percent, several, spaced, span } from "./words.js";

const MOST_STOPS = 8;
const LONGEST_STOP_NAME = 14;

/**
 * The chance that a sighting is the person before it, in a word. What an operator said is not
 * given odds.
 * @param {Track} track
 */
export const odds = ({ by, origin }) =>
  by === "operator" ? "corrected" : percent(origin?.probability ?? 0);

/** @param {Track} track */
function verdict(track) {
  if (!track.origin) return badge("plain", track.decided === "created" ? "new" : "first sighting");
  const text = track.by === "operator" ? odds(track) : `matched ${odds(track)}`;
  return badge(confidence(track.origin.probability), text);
}

/**
 * "also on gate, for 66 s", if the person was on the previous camera at the same time.
 * @param {Origin} origin
 */
export const alsoOn = ({ camera, overlap_seconds: seconds }) =>
  seconds === undefined
    ? null
    : note("also on ", cameraName(camera), seconds > 0 && `, for ${span(seconds)}`);

/** @param {Origin} origin */
const cameFrom = (origin) =>
  alsoOn(origin) ?? note("from ", cameraName(origin.camera), ` in ${span(origin.transit_seconds)}`);

/** @param {Track} track */
export const flags = (track) => track.flags.map((flag) => badge("warn", spaced(flag)));

/** @param {Identity} identity */
export const tags = (identity) => identity.tags.map((tag) => badge("tag", tag));

/**
 * A link to search by a sighting, if search still reaches it.
 * @param {Track} track
 * @param {Site} site
 * @param {boolean} [isLive] Whether its identity is known to be in the gallery.
 */
export function moreLikeThis({ track_key: key, last }, { reach }, isLive) {
  const link = { class: "more", href: href("search", { track: key }), "data-key": `like ${key}` };
  const inReach = isLive || Date.parse(last) >= Date.parse(reach.since);
  return inReach && h("a", link, "More like this");
}

/**
 * @param {Track} track
 * @param {Site} site
 */
export function sighting(track, site) {
  const { origin } = track;
  return h(
    "li",
    { class: "sighting" },
    thumbnail(track),
    h(
      "div",
      {},
      h("div", {}, h("b", {}, cameraName(track.camera)), origin && cameFrom(origin)),
      h("div", {}, sightingLink(track), verdict(track), ...flags(track)),
    ),
    h("aside", {}, time(track.first), moreLikeThis(track, site)),
  );
}

/**
 * A step's length. It names its camera unless it is a walk from the stop beside it.
 * @param {Origin} origin
 * @param {Track} beside
 */
function hopLabel({ camera, transit_seconds: transit, overlap_seconds: overlap }, beside) {
  const name = cameraName(camera, LONGEST_STOP_NAME);
  if (overlap !== undefined) return ["also on ", name];
  return camera === beside.camera ? [span(transit)] : [`${span(transit)} after `, name];
}

/**
 * @param {Track} track
 * @param {Track | undefined} beside The stop before it in the strip.
 */
function hop(track, beside) {
  if (!track.origin || !beside) return null;
  return h(
    "li",
    { class: `hop ${confidence(track.origin.probability)}` },
    h("span", {}, ...hopLabel(track.origin, beside)),
    h("b", { title: "The chance that this is the same person" }, odds(track)),
  );
}

/**
 * An identity, with its latest tracks as a strip.
 * @param {Identity} identity
 * @param {{lead?: Child, actions?: Child}} around What goes before it, and after.
 */
export function journey(identity, { lead, actions } = {}) {
  const stops = identity.tracks.slice(-MOST_STOPS).flatMap((track, place, shown) => {
    const name = h("span", {}, cameraName(track.camera, LONGEST_STOP_NAME));
    const stop = { class: "stop", "data-track": track.track_key };
    return [hop(track, shown[place - 1]), h("li", stop, thumbnail(track), name)];
  });
  const expired = identity.state === "expired" && badge("plain", "expired");
  // The keyboard has the identity's own link.
  const path = `identity/${identity.id}`;
  const strip = h("a", { class: "strip", href: href(path), tabindex: -1 }, h("ol", {}, ...stops));
  strip.addEventListener("click", ({ target }) => {
    const stop = target instanceof Element ? target.closest(".stop") : null;
    const track = stop?.getAttribute("data-track") ?? undefined;
    if (strip.href) strip.href = href(path, { track });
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
      h("div", { class: "tally" }, expired, ...tags(identity)),
    ),
    strip,
    actions,
  );
}

/**
 * Journeys to be looked at before a question is answered. Their links lead nowhere.
 * @param {Identity[]} identities
 */
export function exhibit(...identities) {
  const list = h("ul", { class: "journeys exhibit" }, ...identities.map((one) => journey(one)));
  for (const link of list.querySelectorAll("a")) link.removeAttribute("href");
  return list;
}

/**
 * The same for one sighting.
 * @param {Track} track
 */
export function exhibitOf(track) {
  const place = h("div", {}, h("b", {}, cameraName(track.camera)), time(track.first));
  return h("div", { class: "exhibit" }, h("div", { class: "step" }, thumbnail(track), place));
}
