// A notice for each new sighting of someone tagged `follow`. It stays until it is dismissed, even
// through a reload or their expiry, and goes if they are erased or lose the tag.

/** @import {Event, EventPage, Identity, Site, Status, Track} from "./types.js" */
import { ask, lookUp } from "./daemon.js";
import { button, h } from "./dom.js";
import { refresh } from "./loop.js";
import { cameraName, notice, sightingLink, time } from "./parts.js";
import { thumbnail } from "./thumbnail.js";

const TAG = "follow";
const MOST_SHOWN = 3;
const MOST_KEPT = 20;
const SIGHTINGS = "identity.matched,identity.reassigned,identity.merged";
const STORAGE_KEY = "reidd-following";

/**
 * What lasts as long as the tab: the store, the last event that has been read, and the track keys of
 * the unread notices, newest first.
 * @typedef {{store?: string, cursor?: string, keys: string[]}} Progress
 */

/** @type {Progress} */
let progress = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? '{"keys":[]}');
/** @type {Track[] | undefined} The tracks of `progress.keys`, once they have been looked up. */
let unread;
let discards = 0;

/** @param {Partial<Progress>} change */
function save(change) {
  progress = { ...progress, ...change };
  unread = unread?.filter((track) => progress.keys.includes(track.track_key));
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(progress));
}

export function discardFollowing() {
  [progress, unread] = [{ keys: [] }, undefined];
  discards++;
  sessionStorage.removeItem(STORAGE_KEY);
}

/**
 * Whether an event says that the matcher gave a track to someone followed.
 * @param {Event} event
 */
const isSighting = ({ subject, data }) =>
  data?.tags?.includes(TAG) && !data.by && data.from !== subject;

/**
 * The key of that track.
 * @param {Event} event
 * @returns {Promise<string | undefined>}
 */
async function sightingIn({ subject, data }) {
  if (data?.track_key) return data.track_key;
  /** @type {Identity | undefined} A merge names no track. */
  const identity = await lookUp(`identities/${subject}`);
  return identity?.tracks.at(-1)?.track_key;
}

/**
 * Each person's newest sighting, the newest first.
 * @param {string} cursor
 * @param {string} latest
 */
async function sightingsSince(cursor, latest) {
  /** @type {Map<Event["subject"], Event>} */
  const newest = new Map();
  for (let after = cursor; after < latest; ) {
    /** @type {EventPage} */
    const { events, next } = await ask("events", { type: SIGHTINGS, after, limit: 1000 });
    // A later event is left for the next call.
    for (const event of events.filter((one) => one.id <= latest && isSighting(one))) {
      newest.delete(event.subject);
      newest.set(event.subject, event);
    }
    after = next;
  }
  const keys = await Promise.all([...newest.values()].slice(-MOST_KEPT).map(sightingIn));
  return keys.filter((key) => key !== undefined).reverse();
}

/**
 * A track, unless it has been erased or is no longer of someone followed. Tags go with an expiry.
 * @param {string} key
 */
async function stillFollowed(key) {
  /** @type {Track | undefined} */
  const track = await lookUp(`tracks/${key}`);
  /** @type {Identity | undefined} */
  const identity = track && (await lookUp(`identities/${track.identity}`));
  return track && (identity?.state === "expired" || identity?.tags.includes(TAG)) ? [track] : [];
}

/**
 * @param {Status} status
 * @param {Site} site
 */
export async function watchFollowed({ last_event: latest, store }, site) {
  if (!site.tags.includes(TAG) || store !== progress.store) discardFollowing();
  if (unread && latest === progress.cursor) return;
  const discardsBefore = discards;
  const fresh = await sightingsSince(progress.cursor ?? latest, latest);
  const keys = [...new Set([...fresh, ...progress.keys])];
  const tracks = (await Promise.all(keys.map(stillFollowed))).flat();
  // The operator may have signed out meanwhile.
  if (discards !== discardsBefore) return;
  // One may have been dismissed meanwhile. Each person has one notice, of their newest sighting.
  const kept = tracks.filter(({ track_key: key }) => [...fresh, ...progress.keys].includes(key));
  unread = kept.filter((track) => kept.find((one) => one.identity === track.identity) === track);
  save({ store, cursor: latest, keys: unread.slice(0, MOST_KEPT).map((track) => track.track_key) });
}

/** @param {Track} track */
function sightingNotice(track) {
  const dismiss = () => {
    save({ keys: progress.keys.filter((key) => key !== track.track_key) });
    refresh();
  };
  const where = [" was seen at ", cameraName(track.camera), " at ", time(track.first)];
  return notice(
    "tag",
    "Following",
    thumbnail(track),
    h("span", {}, sightingLink(track), ...where),
    button("Dismiss", dismiss, { class: "small", "data-key": `dismiss ${track.track_key}` }),
  );
}

/** The newest come first, and the rest show as those are dismissed. */
export const followingNotices = () => (unread ?? []).slice(0, MOST_SHOWN).map(sightingNotice);
