// Search: who looks like a picture, or like a sighting.

/** @import {Box} from "./picture.js" */
/** @import {Match, Site, Status, View} from "./types.js" */
import { address, amend, memory, parameter } from "./address.js";
import { boxing } from "./boxing.js";
import { cameraChoice, camerasChoice } from "./controls.js";
import { correctionsMade } from "./corrections.js";
import { ask, explain } from "./daemon.js";
import { button, h, show } from "./dom.js";
import { isOutage } from "./failure.js";
import { refresh } from "./loop.js";
import { bringUpToDate, matchRows, whose } from "./matches.js";
import { empty, field, note, notice, panel } from "./parts.js";
import { period } from "./period.js";
import { cut, decode } from "./picture.js";
import { sighting } from "./rows.js";
import { clock, secondsBetween, span } from "./words.js";

const PATIENCE_MILLIS = 120 * 1000;
const RETRY_MILLIS = 5 * 1000;
/** History is deleted with no event, so results are also looked up again this often. */
const RECHECK_MILLIS = 5 * 1000;
/** A reach of this share of its limit is given as the limit. */
const GROWN = 0.99;
/** A picture this narrow and tall is taken for one person. Any other waits for a box. */
const [WIDEST_CROP, LEAST_TALLNESS] = [480, 1.5];

/**
 * How far a search has come, which Back returns to.
 * @typedef {{file?: Blob, box?: Box, matches?: Match[]}} Progress
 */

/** @param {HTMLCanvasElement} picture */
function boxIfOnePerson({ width, height }) {
  const isCrop = width <= WIDEST_CROP && height >= LEAST_TALLNESS * width;
  return isCrop ? { x: 0, y: 0, width, height } : undefined;
}

/**
 * @param {Site} site
 * @param {string} now
 */
function reachOf({ reach }, now) {
  const { since, retention_seconds: retention, keep_seconds: keep } = reach;
  const [reached, limit] = [secondsBetween(since, now), retention + (keep ?? 0)];
  const growth = reached < GROWN * limit ? ` That will grow to ${span(limit)}.` : "";
  const length = span(growth ? Math.max(0, reached) : limit);
  const text = `Search reaches back ${length}, to ${clock(since)}.${growth}`;
  if (keep !== null) return `${text} Each search goes in the audit record.`;
  return `${text} To find someone who left earlier, set history.keep.`;
}

/**
 * A warning, if search does not go back as far as the times asked for.
 * @param {Site} site
 * @param {{since?: string, until?: string} | undefined} stretch
 */
function beyondReach({ reach }, stretch) {
  /** @param {string | undefined} time */
  const isBeyond = (time) => time !== undefined && Date.parse(time) < Date.parse(reach.since);
  if (!isBeyond(stretch?.since) && !isBeyond(stretch?.until)) return null;
  const title = `${isBeyond(stretch?.until) ? "That" : "Part of that"} time is out of reach`;
  const text = `Search goes back only to ${clock(reach.since)}.`;
  return notice("warn", title, `${text} Someone who left before then may not be found.`);
}

/**
 * Lets a picture be chosen, or dropped on `area`.
 * @param {HTMLElement} area
 * @param {(files: FileList | null | undefined) => void} take
 */
function chooser(area, take) {
  const input = h("input", { type: "file", accept: "image/*" });
  input.addEventListener("change", () => {
    take(input.files);
    // Otherwise the same file again would be no change.
    input.value = "";
  });
  area.addEventListener("dragover", (event) => event.preventDefault());
  area.addEventListener("drop", (event) => {
    event.preventDefault();
    take(event.dataTransfer?.files);
  });
  return h(
    "label",
    { class: "drop" },
    h("b", {}, "Choose a picture"),
    " or drop or paste one",
    input,
  );
}

/**
 * @param {Status} status
 * @returns {View}
 */
export function search(status) {
  const remembered = memory();
  remembered.search ??= {};
  const progress = remembered.search;
  /** @type {HTMLCanvasElement | undefined} */
  let picture;
  let [underWay, checkedAt, corrections] = [new AbortController(), "", correctionsMade()];
  let [isOpened, mustScroll, recheckAt] = [false, false, 0];
  let retryAt = Number.POSITIVE_INFINITY;
  const warning = h("div");
  const [probe, message, reach] = [h("div"), h("div", { "aria-live": "polite" }), note()];
  const [list, times] = [h("ol", { class: "journeys" }), period()];
  const takenBy = field("Taken by camera", cameraChoice(status.cameras, "None of these"));
  const boxer = boxing((box) => {
    progress.box = box;
    find({ scroll: true });
  });

  /**
   * Takes down the results, and ends any search under way.
   * @param {string} title
   * @param {string} [advice]
   */
  function say(title, advice) {
    retryAt = Number.POSITIVE_INFINITY;
    underWay.abort();
    underWay = new AbortController();
    progress.matches = undefined;
    show(list);
    show(message, empty(title, advice));
    return underWay.signal;
  }

  async function find({ scroll = false } = {}) {
    const [key, stretch, { box }] = [parameter("track"), times.read(), progress];
    if (!stretch) return say("No search yet", "Correct the times first.");
    if (!key && !picture) return say("No picture yet", "Choose one, or follow “More like this”.");
    if (!key && !box) return say("Draw a box", "Drag around one person, from head to foot.");
    const signal = say("Searching…");
    const by = key ? { track_key: key } : { camera: parameter("camera") };
    const query = { ...by, ...stretch, seen_by: address().query.getAll("seen_by"), limit: 10 };
    try {
      const body = !key && picture && box ? await cut(picture, box) : null;
      const options = { method: "POST", body, signal, patience: PATIENCE_MILLIS };
      progress.matches = (await ask("search", query, options)).matches;
      [checkedAt, mustScroll] = ["", scroll];
      refresh();
    } catch (error) {
      if (signal.aborted) return;
      say("That search did not work", explain(error));
      if (isOutage(error)) retryAt = Date.now() + RETRY_MILLIS;
    }
  }

  /** @param {Blob} file */
  async function open(file) {
    const decoded = await decode(file).catch(() => undefined);
    if (file !== progress.file) return false;
    picture = decoded;
    const stored = note("Only the part in the box is sent, and it is not stored.");
    show(probe, ...(picture ? [boxer.root, takenBy, stored] : []));
    if (!picture) {
      say("That is not a picture", "Use a JPEG, PNG, WebP or BMP that this browser can show.");
      return false;
    }
    progress.box ??= boxIfOnePerson(picture);
    boxer.open(picture, progress.box);
    return true;
  }

  /** @param {FileList | null | undefined} files */
  async function take(files) {
    const file = files?.[0];
    if (!file) return;
    amend({ track: undefined });
    [progress.file, progress.box, picture] = [file, undefined, undefined];
    say("Reading the picture…");
    if (await open(file)) find({ scroll: true });
  }

  /**
   * Shows the sighting that is searched by, and gives it.
   * @param {Site} site
   */
  async function showSought(site) {
    const key = parameter("track");
    const found = /^\d+$/.test(key) ? await whose(key) : undefined;
    if (!key || key !== parameter("track")) return undefined;
    const row = found && h("ul", { class: "sightings sought" }, sighting(found.track, site));
    show(probe, row ?? note("That sighting is no longer kept."));
    return found;
  }

  const seenBy = camerasChoice("seen_by", "Seen by", status.cameras);
  const filters = h("div", { class: "controls" }, times.root, seenBy);
  for (const control of [filters, takenBy]) control.addEventListener("change", () => find());
  const again = button("Search again", () => find());
  const caveat = note("By looks alone: a lead, not a match. ");
  const remarks = h("p", { class: "remark" }, caveat, reach);
  const results = panel("Most alike", again, filters, warning, remarks, message, list);
  const root = h("div", { class: "columns even" });
  const form = h("div", { class: "search" }, chooser(root, take), probe);
  root.append(panel("Look for", null, form), results);

  return {
    title: "Search",
    root,
    paste: take,
    async update({ last_event: latest, now }, site) {
      show(reach, reachOf(site, now));
      show(warning, beyondReach(site, times.read()));
      if (!isOpened) {
        isOpened = true;
        if (progress.file) await open(progress.file);
        if (!progress.matches) find();
      }
      if (corrections !== correctionsMade() && progress.matches) find();
      corrections = correctionsMade();
      if (Date.now() >= retryAt) find();
      if (latest === checkedAt && Date.now() < recheckAt) return;
      const before = progress.matches;
      const [sought, matches] = await Promise.all([showSought(site), bringUpToDate(before ?? [])]);
      if (progress.matches !== before) return;
      [checkedAt, recheckAt] = [latest, Date.now() + RECHECK_MILLIS];
      if (!before) return;
      if (parameter("track") && !sought?.identity.searchable) {
        const expired = "That person has expired. To search for longer, set history.keep.";
        say("This search has ended", sought ? expired : "Its sighting has been deleted.");
        return;
      }
      progress.matches = matches;
      show(list, ...matchRows(matches, sought, site));
      const advice = "Try a longer time, or more cameras.";
      show(message, matches.length === 0 && empty("No one to compare with", advice));
      // On a phone the results lie below the picture.
      const isBelow = results.offsetTop > form.offsetTop;
      if (mustScroll && isBelow) message.scrollIntoView({ behavior: "smooth" });
      mustScroll = false;
    },
  };
}
