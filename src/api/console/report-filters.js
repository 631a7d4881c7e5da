// What a report is asked for. Its days are the site's, whatever the browser's zone.

/** @import {Site, Status} from "./types.js" */
import { address, amend, href, parameter } from "./address.js";
import { cameraChoice, choice } from "./controls.js";
import { h, show } from "./dom.js";
import { refresh } from "./loop.js";
import { field } from "./parts.js";
import { BACKWARDS, BAD_DATE, dateInput } from "./period.js";
import { secondsBetween } from "./words.js";

const DAY_SECONDS = 86400;
/** @type {Record<string, string>} */
const LENGTHS = { "15m": "15 minutes", "1h": "Hour", "1d": "Day", "1w": "Week", "1mo": "Month" };
/** @type {Record<string, [number, number]>} The first and last day, counted from today. */
const SHORTCUTS = {
  Yesterday: [-1, -1],
  "7 days": [-6, 0],
  "30 days": [-29, 0],
  "12 months": [-364, 0],
};

/**
 * @param {string} date As in `2024-05-06`.
 * @param {number} days
 */
const later = (date, days) =>
  new Date(Date.parse(date) + days * DAY_SECONDS * 1000).toISOString().slice(0, 10);

/**
 * @param {string} now
 * @param {string} timeZone
 */
function today(now, timeZone) {
  try {
    // Swedish writes a date as ISO 8601 does.
    return new Date(now).toLocaleDateString("sv", { timeZone });
  } catch {
    // The browser does not know the zone.
    return now.slice(0, 10);
  }
}

/**
 * A period that gives a readable number of bars.
 * @param {number} days
 */
function fitting(days) {
  if (days <= 2) return "1h";
  return days <= 92 ? "1d" : "1mo";
}

/**
 * @param {Status} status
 * @param {Site} site
 */
export function reportFilters(status, site) {
  let day = "";
  const [from, to] = [dateInput("From"), dateInput("To")];
  const failure = h("p", { class: "failure", role: "alert" });
  const shortcuts = h("div", { class: "shortcuts" });
  const every = choice("every", "To fit", Object.keys(LENGTHS), (key) => LENGTHS[key] ?? key);
  const staff = choice("staff", "Left out", ["counted"], () => "Counted");
  for (const input of [from, to]) {
    input.required = true;
    input.addEventListener("change", () => {
      if (from.validity.valid && to.validity.valid) amend({ from: from.value, to: to.value });
      refresh();
    });
  }
  const root = h(
    "div",
    { class: "controls" },
    field("From", from),
    field("To", to),
    field("By", every),
    field("Camera", cameraChoice(status.cameras)),
    site.areas.length > 0 && field("Area", choice("area", "Everywhere", site.areas)),
    site.zones.length > 0 && field("Zone", choice("zone", "All zones", site.zones)),
    site.tags.includes("staff") && field("Staff", staff),
    failure,
  );

  /**
   * With no dates in the address, the report is of today, whenever that is, or of the recording.
   * @param {string} now
   */
  function follow(now) {
    if (day !== today(now, site.timezone)) {
      day = today(now, site.timezone);
      const { first, last } = site.recording ?? { first: now, last: now };
      from.value = parameter("from") || today(first, site.timezone);
      to.value = parameter("to") || today(last, site.timezone);
    }
    /** @type {(label: string, first?: string, last?: string) => HTMLElement} */
    const link = (label, first, last) => {
      const dates = { from: first, to: last, every: undefined };
      return h("a", { href: href("reports", dates, address().query) }, label);
    };
    const earlier = Object.entries(SHORTCUTS).map(([label, [first, last]]) =>
      link(label, later(day, first), later(day, last)),
    );
    show(
      shortcuts,
      ...(site.recording ? [link("The whole recording")] : [link("Today"), ...earlier]),
    );
  }

  /** The query for the daemon. If the dates make no sense there is none, and the control says why. */
  function read() {
    const isWhole = from.validity.valid && to.validity.valid;
    const fault = isWhole ? from.value > to.value && BACKWARDS : BAD_DATE;
    show(failure, fault);
    if (fault) return undefined;
    const [since, until] = [from.value, later(to.value, 1)];
    return {
      since,
      until,
      every: parameter("every") || fitting(secondsBetween(since, until) / DAY_SECONDS),
      camera: parameter("camera"),
      area: parameter("area"),
      zone: parameter("zone"),
      without_tag: parameter("staff") ? "none" : "",
    };
  }
  return { root, shortcuts, follow, read };
}
