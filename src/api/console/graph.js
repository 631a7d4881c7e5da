// The camera graph. A small site is drawn whole. A large one would be a tangle, so it shows one
// camera's neighbours, and each of them leads to its own.

/** @import {Link, LinkPage, Status} from "./types.js" */
import { ask } from "./daemon.js";
import { h, show } from "./dom.js";
import { health } from "./health.js";
import { cameraLink, empty, note, panel } from "./parts.js";
import { joins, ring } from "./ring.js";
import { count, transitTime } from "./words.js";

const MOST_IN_A_RING = 8;
const MOST_NEIGHBOURS = 7;

/**
 * @param {Status} status
 * @param {string} id
 */
function box({ cameras, now }, id) {
  const camera = cameras.find((one) => one.id === id);
  const [tone, state] = camera ? health(camera, now) : ["plain", "not configured"];
  return h("div", { class: `node ${tone}`, title: state }, cameraLink(id));
}

/**
 * @param {"out" | "in"} direction
 * @param {Link | undefined} link
 */
function arrow(direction, link) {
  if (!link) return null;
  const transit = link.median_seconds === null ? "stated" : transitTime(link.median_seconds);
  const title = direction === "out" ? "To this neighbour" : "From this neighbour";
  return h("span", { class: `arrow ${direction}`, title }, transit);
}

/**
 * @param {Status} status
 * @param {string} id
 * @param {LinkPage} page Its own links and overlaps.
 */
function around(status, id, { links, overlaps }) {
  const ends = [...overlaps.map((one) => one.cameras), ...links.map(({ from, to }) => [from, to])];
  const others = [...new Set(ends.flat())].filter((other) => other !== id);
  if (others.length === 0) return empty("No neighbours yet", "Links appear as people cross.");
  /** @type {(from: string, to: string) => Link | undefined} */
  const link = (from, to) => links.find((one) => one.from === from && one.to === to);
  const rows = others.slice(0, MOST_NEIGHBOURS).map((other) => {
    const arrows = overlaps.some((overlap) => joins(overlap, id, other))
      ? [h("span", { class: "arrow overlap" }, "same floor")]
      : [arrow("out", link(id, other)), arrow("in", link(other, id))];
    return h("li", {}, h("div", {}, ...arrows), box(status, other));
  });
  const more = others.length > MOST_NEIGHBOURS && note("Its table of links has more");
  return h("div", { class: "around" }, box(status, id), h("ul", {}, ...rows), more);
}

/** @param {LinkPage} page */
function legend({ links, overlaps }) {
  if (overlaps.length > 0) return "Typical transit times. A band joins views of the same floor";
  return links.length > 0 ? "Typical transit times" : "Links appear as people cross";
}

/** @param {LinkPage} page */
const busiest = ({ links, overlaps }) =>
  links.find(({ from, to }) => from !== to)?.from ?? overlaps[0]?.cameras[0];

export function cameraGraph({ alwaysAround = false } = {}) {
  const [caption, drawing] = [note(), h("div")];
  return {
    root: panel(alwaysAround ? "Neighbours" : "Camera graph", caption, drawing),
    /**
     * @param {Status} status
     * @param {string} [chosen] The camera to draw a large site around. By default, the busiest.
     */
    async update(status, chosen) {
      const isWhole = !alwaysAround && status.cameras.length <= MOST_IN_A_RING;
      /** @type {(camera?: string) => Promise<LinkPage>} */
      const linksOf = (camera) => ask("links", { camera });
      if (isWhole) {
        const page = await linksOf();
        show(caption, legend(page));
        return show(drawing, ring(status, page));
      }
      const centre = chosen || busiest(await linksOf());
      const page = centre ? await linksOf(centre) : { links: [], overlaps: [], next: null };
      const whose = `Around the busiest of ${count(status.cameras.length)}`;
      show(caption, chosen ? legend(page) : whose);
      show(drawing, around(status, centre ?? "", page));
    },
  };
}
