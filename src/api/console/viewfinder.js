// A camera's latest frame, with what reidd makes of it drawn on top. The daemon keeps frames only
// while this keeps asking.

/** @import {CameraPicture, Point, Site} from "./types.js" */
import { ask } from "./daemon.js";
import { h, show, svg } from "./dom.js";
import { empty, hue, note, panel, time } from "./parts.js";
import { sketchpad } from "./sketchpad.js";

/** The overlay is this wide in its own units, so that its text has one size for any frame. */
const WIDTH = 1000;
const LABEL_LETTERS = 4;

/** @param {Point[]} points */
function centre(points) {
  const mean = (/** @type {0 | 1} */ axis) =>
    points.reduce((sum, point) => sum + point[axis], 0) / points.length;
  return { x: mean(0), y: mean(1) };
}

/**
 * @param {string} kind
 * @param {Point[]} corners
 * @param {string} label
 */
const region = (kind, corners, label) =>
  svg(
    "g",
    { class: kind },
    svg("polygon", { points: corners.join(" ") }),
    svg("text", centre(corners), label),
  );

/**
 * A line has a tick on its inner side.
 * @param {Point[]} points Its ends, and its `inside` point.
 * @param {string} label
 */
function gate([from = [0, 0], to = from, inside = to], label) {
  const { x, y } = centre([from, to]);
  const [dx, dy] = [to[0] - from[0], to[1] - from[1]];
  const side = Math.sign(dx * (inside[1] - y) - dy * (inside[0] - x)) / (Math.hypot(dx, dy) || 1);
  /** @type {(length: number) => Point} */
  const inwards = (length) => [x - dy * side * length, y + dx * side * length];
  return svg(
    "g",
    { class: "line" },
    svg("path", { d: `M${from} L${to} M${x},${y} L${inwards(22)}` }),
    svg("text", centre([inwards(44)]), `${label} in`),
  );
}

/**
 * @param {CameraPicture} picture
 * @param {number} scale The overlay's units for a pixel.
 * @param {(share: Point) => Point} placed
 */
function marks({ mask, areas, lines, shared_floors: floors, people }, scale, placed) {
  /** @type {(point: Point) => Point} */
  const scaled = ([x, y]) => [x * scale, y * scale];
  const boxes = people.map(({ box, identity }) => {
    const [[x, y], [width, height]] = [scaled([box.x, box.y]), scaled([box.w, box.h])];
    const link = identity && { href: `#/identity/${identity}`, "--hue": hue(identity) };
    return svg(
      link ? "a" : "g",
      { class: "person", ...link },
      svg("rect", { x, y, width, height }),
      svg("text", { x: x + width / 2, y: Math.max(16, y - 6) }, identity?.slice(0, LABEL_LETTERS)),
    );
  });
  return [
    ...floors.map(({ camera, corners }) => region("floor", corners.map(scaled), `also ${camera}`)),
    ...mask.map((corners) => region("mask", corners.map(placed), "mask")),
    ...areas.map(({ id, corners }) => region("area", corners.map(placed), id)),
    ...lines.map(({ id, from, to, inside }) => gate([from, to, inside].map(placed), id)),
    ...boxes,
  ];
}

/** @param {string} id */
export function viewfinder(id) {
  const image = h("img", { alt: `The latest frame of ${id}` });
  const [known, drawn] = [svg("g"), svg("g", { class: "draft" })];
  const overlay = svg("svg", { role: "group", "aria-label": "Marks on the frame" }, known, drawn);
  const frame = h("div", { class: "viewfinder" }, image, overlay);
  const [body, taken] = [h("div"), note()];
  const root = panel("Picture", taken, body);
  /** @type {string | null} */
  let shownTime = null;

  const scale = () => WIDTH / image.naturalWidth;
  /** @type {(share: Point) => Point} */
  const placed = ([x, y]) => [x * WIDTH, y * image.naturalHeight * scale()];
  const pad = sketchpad(frame, (tool, shares) => {
    const points = shares.map(placed);
    const dots = points.map(([cx, cy]) => svg("circle", { cx, cy, r: 6 }));
    const shape =
      points.length > 1 && (tool === "line" ? gate(points, "") : region(tool, points, ""));
    show(drawn, shape, ...dots);
  });

  /** @param {string} base64 */
  async function load(base64) {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    const url = URL.createObjectURL(new Blob([bytes]));
    image.src = url;
    await image.decode().catch(() => {});
    URL.revokeObjectURL(url);
  }

  return {
    root,
    /**
     * @param {Site} site
     * @param {boolean} isVideo
     */
    async update(site, isVideo) {
      root.hidden = Boolean(site.recording) || !site.caller.scopes.includes("operate");
      if (root.hidden) return;
      /** @type {CameraPicture} */
      const picture = await ask(`cameras/${encodeURIComponent(id)}/picture`);
      if (picture.image && picture.time !== shownTime) await load(picture.image);
      shownTime = picture.time;
      if (!picture.time || image.naturalWidth === 0) {
        image.removeAttribute("src");
        const advice = "Only video and uploads of whole frames have a picture.";
        show(taken);
        return show(body, empty("Waiting for a frame", advice));
      }
      overlay.setAttribute("viewBox", `0 0 ${placed([1, 1]).join(" ")}`);
      show(known, ...marks(picture, scale(), placed));
      show(taken, "Received at ", time(picture.time));
      pad.update(picture, isVideo);
      show(body, frame, pad.root);
    },
  };
}
