// Drawing a mask, a line or an area on a camera's picture. The result is YAML to copy, since the
// console never changes the configuration.

/** @import {CameraPicture, Point} from "./types.js" */
import { button, h, show } from "./dom.js";
import { field, note } from "./parts.js";

/** @typedef {"mask" | "line" | "area"} Tool */

const ADVICE = {
  line: "Click both ends of the line, on the floor. Then click anywhere on its inner side.",
  area: "Click each corner of the area, on the floor.",
  mask: "Click each corner of the part to ignore.",
};
const KEYS = /** @type {const} */ ({ line: "lines", area: "areas", mask: "mask" });
/** A click within this share of the frame's edge is taken to be on it. */
const SNAP = 0.015;

/** @param {number} share */
function snapped(share) {
  if (share < SNAP) return 0;
  return share > 1 - SNAP ? 1 : Number(share.toFixed(3));
}

/**
 * @param {Tool} tool
 * @param {string} name
 * @param {Point[]} points
 */
function listItem(tool, name, points) {
  const texts = points.map(([x, y]) => `[${x}, ${y}]`);
  // A string in JSON is one in YAML too, whatever it holds.
  const id = JSON.stringify(name);
  if (tool === "mask") return `- [${texts.join(", ")}]`;
  if (tool === "area") return `- { id: ${id}, corners: [${texts.join(", ")}] }`;
  return `- { id: ${id}, from: ${texts[0]}, to: ${texts[1]}, inside: ${texts[2]} }`;
}

/**
 * @param {HTMLElement} frame What is clicked on.
 * @param {(tool: Tool, points: Point[]) => void} draw Its points are in shares of the frame.
 */
export function sketchpad(frame, draw) {
  /** @type {Tool | undefined} */
  let tool;
  /** @type {Point[]} */
  let points = [];
  /** @type {CameraPicture | undefined} */
  let camera;
  /** @type {Tool[]} */
  let offered = [];
  const name = h("input", { type: "text", spellcheck: "false", maxlength: 40 });
  const [tools, result, text] = [h("div", { class: "actions" }), h("div"), h("pre")];
  const [named, advice] = [field("Name", name), note()];
  const copy = button("Copy YAML", () => {
    getSelection()?.selectAllChildren(text);
    // Only a secure page has a clipboard. Elsewhere the text is left selected.
    navigator.clipboard?.writeText(text.textContent ?? "").catch(() => {});
  });
  const back = button("Remove last point", () => change(tool, points.slice(0, -1)));

  /**
   * @param {Tool | undefined} newTool
   * @param {Point[]} newPoints
   */
  function change(newTool, newPoints) {
    [tool, points] = [newTool, newPoints];
    frame.classList.toggle("drawing", Boolean(tool));
    draw(tool ?? "area", points);
    const choices = offered.map((one) => {
      const state = { "aria-pressed": String(one === tool), "data-key": `draw ${one}` };
      return button(`Draw ${one}`, () => change(one === tool ? undefined : one, []), state);
    });
    show(tools, ...choices, points.length > 0 && back);
    if (!tool) return show(result);
    if (points.length < 3) return show(result, note(ADVICE[tool]));
    const [key, id] = [KEYS[tool], name.value.trim()];
    const hasKey = Boolean(camera?.[key].length);
    const owner = tool === "mask" ? "the camera's video key" : "the camera";
    const where = hasKey ? `to the list "${key}" of ${owner}` : `under ${owner}`;
    const isReady = tool === "mask" || id !== "";
    const next = `Add this ${where} in the configuration, and reload reidd.`;
    show(advice, isReady ? next : `Give the ${tool} a name. Two with one name are counted as one.`);
    const item = listItem(tool, id, points);
    show(text, hasKey ? item : `${key}:\n  ${item}`);
    show(result, advice, tool !== "mask" && named, isReady && text, isReady && copy);
  }

  frame.addEventListener("click", (event) => {
    if (!tool) return;
    const { left, top, width, height } = frame.getBoundingClientRect();
    /** @type {Point} */
    const point = [
      snapped((event.clientX - left) / width),
      snapped((event.clientY - top) / height),
    ];
    change(tool, [...(tool === "line" ? points.slice(0, 2) : points), point]);
  });
  name.addEventListener("input", () => change(tool, points));
  return {
    root: h("div", { class: "sketchpad" }, tools, result),
    /**
     * @param {CameraPicture} picture
     * @param {boolean} isVideo
     */
    update(picture, isVideo) {
      const lengths = (/** @type {CameraPicture | undefined} */ one) =>
        Object.values(KEYS)
          .map((key) => one?.[key].length)
          .join();
      const hasChanged = lengths(picture) !== lengths(camera);
      [camera, offered] = [picture, isVideo ? ["line", "area", "mask"] : ["line", "area"]];
      if (hasChanged) change(tool, points);
    },
  };
}
