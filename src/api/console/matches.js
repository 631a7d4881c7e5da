// The results of a search: journeys, each with the sighting that was most alike.

/** @import {Identity, Match, Site, Track} from "./types.js" */
import { mayCorrect, notThisPerson, samePerson } from "./corrections.js";
import { lookUp } from "./daemon.js";
import { h } from "./dom.js";
import { badge, cameraName, note, time } from "./parts.js";
import { journey, moreLikeThis } from "./rows.js";
import { thumbnail } from "./thumbnail.js";

const LONGEST_NAME = 20;

/** @typedef {{track: Track, identity: Identity}} Sighting */

/**
 * A sighting and its identity as they now are, unless it has been erased.
 * @param {string} key
 * @returns {Promise<Sighting | undefined>}
 */
export async function whose(key) {
  const track = await lookUp(`tracks/${encodeURIComponent(key)}`);
  const identity = track && (await lookUp(`identities/${track.identity}`));
  return identity && { track, identity };
}

/**
 * The same matches, after any erasures, merges and moves, and less those whose history has gone.
 * @param {Match[]} matches
 */
export async function bringUpToDate(matches) {
  const now = await Promise.all(matches.map(({ track }) => track && whose(track.track_key)));
  /** @type {Map<string, Match>} */
  const best = new Map();
  matches.forEach(({ similarity }, place) => {
    const found = now[place];
    if (found?.identity.searchable && !best.has(found.identity.id))
      best.set(found.identity.id, { similarity, ...found });
  });
  return [...best.values()];
}

/** @param {Match} match */
const likest = ({ similarity, track }) =>
  h(
    "div",
    { class: "likest" },
    track && thumbnail(track),
    h(
      "div",
      { class: "lines" },
      h("span", {}, h("b", {}, similarity.toFixed(2)), note(" similarity")),
      track && note(cameraName(track.camera, LONGEST_NAME)),
      track && time(track.first),
    ),
  );

/**
 * The sighting sought can be taken out of its own journey, and any other can be joined to that.
 * @param {Identity} identity
 * @param {Pick<Match, "track" | "identity">} sought
 * @param {Site} site
 */
function correction(identity, sought, site) {
  if (!mayCorrect(site, identity, sought.identity)) return null;
  if (identity.id !== sought.identity.id) return samePerson(sought.identity.id, identity.id);
  return sought.track && identity.track_count > 1 && notThisPerson(sought.track);
}

/**
 * @param {Match[]} matches
 * @param {Sighting | undefined} sought A picture is no sighting, so the best match stands in for it.
 * @param {Site} site
 */
export const matchRows = (matches, sought, site) =>
  matches.map((match) => {
    const actions = h(
      "div",
      { class: "actions" },
      match.identity.id === sought?.identity.id
        ? badge("plain", "its own journey")
        : match.track && moreLikeThis(match.track, site, true),
      correction(match.identity, sought ?? matches[0] ?? match, site),
    );
    return journey(match.identity, { lead: likest(match), actions });
  });
