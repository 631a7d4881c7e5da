// A small site's graph. Cameras stand on an ellipse, in the order of the configuration, so that
// none moves as links are learnt.

/** @import {Camera, Link, LinkPage, Overlap, Status} from "./types.js" */
import { href } from "./address.js";
import { svg } from "./dom.js";
import { health } from "./health.js";
import { shorten } from "./names.js";
import { isolated, transitTime } from "./words.js";

const MOST_LINKS = 12;
/** With more, their labels would cover each other. */
const MOST_LABELLED_OVERLAPS = 3;
const LONGEST_NAME = 14;
const WIDTH = 420;
const HALF_HEIGHT = 14;
/** The width of a box without its name, and of each letter. */
const [PADDING, LETTER] = [26, 6.8];
const COMPASS = "→↘↓↙←↖↑↗";

/** @typedef {{camera: Camera, name: string, x: number, y: number, half: number}} Spot */

/**
 * Where the line from one camera towards another leaves its box, and its direction.
 * @param {Spot} from
 * @param {Spot} to
 */
function exit(from, to) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const [dx, dy] = [(to.x - from.x) / length, (to.y - from.y) / length];
  const reach = Math.min(from.half / Math.abs(dx), HALF_HEIGHT / Math.abs(dy)) + 4;
  return { x: from.x + dx * reach, y: from.y + dy * reach, dx, dy };
}

/** @param {ReturnType<typeof exit>} tip */
function arrowhead({ x, y, dx, dy }) {
  const corner = (/** @type {number} */ side) => [x + 9 * dx + side * dy, y + 9 * dy - side * dx];
  return svg("polygon", { points: [x, y, corner(5), corner(-5)].join() });
}

/**
 * A link's time, after an arrow that points its way.
 * @param {Link} link
 * @param {{dx: number, dy: number}} [way] It is needed only if the link back is drawn too.
 */
function timeOf({ median_seconds: seconds }, way) {
  const text = seconds === null ? "stated" : transitTime(seconds);
  if (!way) return text;
  return `${COMPASS.at(Math.round((4 * Math.atan2(way.dy, way.dx)) / Math.PI))} ${text}`;
}

/**
 * Each name is as long as fits beside the others of its row.
 * @param {Camera[]} cameras
 * @param {number} height
 * @returns {Spot[]}
 */
function layOut(cameras, height) {
  const centres = cameras.map((camera, place) => {
    const angle = (Math.PI * (2 * place - 1)) / cameras.length - Math.PI / 2;
    const x = WIDTH / 2 + (WIDTH / 2 - 62) * Math.cos(angle);
    const y = height / 2 + (height / 2 - (cameras.length === 4 ? 4 : 28)) * Math.sin(angle);
    return { camera, x, y };
  });
  return centres.map((own) => {
    const row = centres.filter((one) => one !== own && Math.abs(one.y - own.y) < 2 * HALF_HEIGHT);
    const room = row.map(({ x }) => Math.floor((Math.abs(x - own.x) - PADDING - 8) / LETTER));
    const name = shorten(own.camera.id, Math.min(LONGEST_NAME, ...room));
    return { ...own, name, half: (PADDING + LETTER * [...name].length) / 2 };
  });
}

/**
 * Whether an overlap is of these two cameras. It is drawn in place of their links.
 * @param {Overlap} overlap
 * @param {string} one
 * @param {string} other
 */
export const joins = ({ cameras }, one, other) =>
  one !== other && cameras.includes(one) && cameras.includes(other);

/**
 * @param {Status} status
 * @param {LinkPage} page
 */
export function ring({ cameras, now }, { links, overlaps }) {
  const crossings = links.filter(
    ({ from, to }) => from !== to && !overlaps.some((overlap) => joins(overlap, from, to)),
  );
  const height = cameras.length <= 2 ? 90 : Math.max(200, cameras.length * 38);
  const spots = new Map(layOut(cameras, height).map((spot) => [spot.camera.id, spot]));

  /** @type {SVGElement[]} */
  const marks = [];
  /** @type {SVGElement[]} */
  const labels = [];
  for (const overlap of overlaps) {
    const [one, other] = overlap.cameras.map((id) => spots.get(id));
    if (!one || !other) continue;
    marks.push(svg("line", { class: "overlap", x1: one.x, y1: one.y, x2: other.x, y2: other.y }));
    if (overlaps.length > MOST_LABELLED_OVERLAPS) continue;
    const middle = { x: (one.x + other.x) / 2, y: (one.y + other.y) / 2 };
    labels.push(svg("text", { class: "transit", ...middle }, "same floor"));
  }
  const pairs = new Set();
  for (const link of crossings) {
    const [from, to] = [spots.get(link.from), spots.get(link.to)];
    if (!from || !to) continue;
    const [start, end] = [exit(from, to), exit(to, from)];
    const pair = JSON.stringify([link.from, link.to].sort());
    if (pairs.size >= MOST_LINKS && !pairs.has(pair)) continue;
    marks.push(arrowhead(end));
    if (pairs.has(pair)) continue;
    pairs.add(pair);
    const weight = 1 + (2.5 * link.transits) / Math.max(1, crossings[0]?.transits ?? 1);
    const [x1, y1] = [start.x + 8 * start.dx, start.y + 8 * start.dy];
    const [x2, y2] = [end.x + 8 * end.dx, end.y + 8 * end.dy];
    marks.push(svg("line", { x1, y1, x2, y2, "stroke-width": weight }));
    // Long chords cross at their middles, so their labels sit off centre.
    const along = Math.hypot(x2 - x1, y2 - y1) > 150 && y1.toFixed() !== y2.toFixed() ? 0.3 : 0.5;
    const at = { x: x1 + (x2 - x1) * along, y: y1 + (y2 - y1) * along };
    const back = crossings.find((one) => one.from === link.to && one.to === link.from);
    const texts = back ? [timeOf(link, start), timeOf(back, end)] : [timeOf(link)];
    texts.forEach((text, line) => {
      const dy = 14 * line - 7 * (texts.length - 1);
      labels.push(svg("text", { class: "transit", ...at, dy }, text));
    });
  }
  const boxes = [...spots.values()].map(({ camera, name, x, y, half }) => {
    const box = { x: x - half, y: y - HALF_HEIGHT, width: 2 * half, height: 2 * HALF_HEIGHT };
    const [tone, state] = health(camera, now);
    const title = svg("title", {}, `${isolated(camera.id)}: ${state}`);
    return svg(
      "a",
      { class: tone, href: href("camera", { id: camera.id }), "data-key": `node ${camera.id}` },
      title,
      svg("rect", { ...box, rx: 8 }),
      svg("text", { x, y }, name),
    );
  });
  const label = "The camera graph. The table of links on the Cameras page gives the same.";
  const frame = { class: "graph", viewBox: `0 0 ${WIDTH} ${height}`, role: "group" };
  return svg("svg", { ...frame, "aria-label": label }, ...marks, ...labels, ...boxes);
}
