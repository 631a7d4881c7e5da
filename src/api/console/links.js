// The table of links between cameras, a page at a time, and of the views that overlap.

/** @import {Link, LinkPage, Overlap} from "./types.js" */
import { pager } from "./controls.js";
import { ask } from "./daemon.js";
import { h, show } from "./dom.js";
import { badge, cameraLink, cameraName, empty, note, panel, table, way } from "./parts.js";
import { count, percent, span, transitTime } from "./words.js";

const ROWS = 12;

/** @param {Link} link */
function row(link) {
  const { low_seconds: low, median_seconds: median, high_seconds: high } = link;
  const range =
    low !== null && high !== null && note(`mostly ${transitTime(low)} to ${transitTime(high)}`);
  return [
    h("span", {}, way(link.from, link.to), " ", link.stated && badge("plain", "stated")),
    median === null ? "not yet taken" : h("div", { class: "lines" }, transitTime(median), range),
    percent(link.share),
    count(Math.round(link.transits)),
  ];
}

/** @param {Overlap} overlap */
function overlapRow({ cameras: [first, second], error, clock_offset_seconds: offset }) {
  const ahead = cameraName(offset > 0 ? second : first);
  return [
    h("span", { class: "way" }, cameraLink(first, second), " and ", cameraLink(second, first)),
    `${error.toFixed(2)} of a person's height`,
    offset === 0 ? "agree" : h("span", {}, ahead, ` is ${span(Math.abs(offset))} ahead`),
  ];
}

/** @param {Overlap[]} overlaps */
function overlapTable(overlaps) {
  const rows = overlaps.slice(0, ROWS).map(overlapRow);
  const more = `And ${count(overlaps.length - ROWS)} more. Each camera's page has its own.`;
  return [
    rows.length > 0 && table(["Same floor", "Typical error", "Clocks"], rows),
    overlaps.length > ROWS && h("p", { class: "remark" }, note(more)),
  ];
}

/** @param {string} [camera] Only the links from it and to it. */
export function linkTable(camera) {
  const [pages, body] = [pager("links"), h("div")];
  return {
    root: panel("Links", pages.root, body),
    async update() {
      /** @type {LinkPage} */
      const page = await ask("links", { camera, cursor: pages.cursor(), limit: ROWS });
      const { links, overlaps, next } = page;
      pages.setNext(next);
      show(
        body,
        links.length > 0
          ? table(["Link", "Transit", "Share leaving", "Transits"], links.map(row))
          : empty("No links yet", "reidd learns them as it sees people go between cameras."),
        ...overlapTable(overlaps),
      );
    },
  };
}
