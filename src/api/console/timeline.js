// A journey as a chart: a lane for each camera, with time running to the right.

/** @import {Identity} from "./types.js" */
import { h, svg } from "./dom.js";
import { cameraName, confidence, hue, note } from "./parts.js";
import { odds } from "./rows.js";
import { clock } from "./words.js";

const LANE = 40;
const LONGEST_NAME = 22;
/** With more tracks than this, there is no room for probabilities. */
const MOST_LABELLED = 12;

/** @param {Identity} identity */
export function timeline({ id, tracks }) {
  const cameras = [...new Set(tracks.map((track) => track.camera))];
  const start = Math.min(...tracks.map((track) => Date.parse(track.first)));
  const length = Math.max(1000, ...tracks.map((track) => Date.parse(track.last) - start));
  /** @param {string} at */
  const x = (at) => `${4 + (92 * (Date.parse(at) - start)) / length}%`;
  /** @param {string} camera */
  const y = (camera) => (cameras.indexOf(camera) + 0.6) * LANE;
  /** @type {(kind: string, x1: string, y1: number, x2: string, y2: number) => SVGElement} */
  const line = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });

  let endedLast = tracks[0];
  const ways = tracks.slice(1).map((track) => {
    const before = endedLast ?? track;
    endedLast = Date.parse(track.last) >= Date.parse(before.last) ? track : before;
    if (!track.origin) return null;
    const kind = `way ${confidence(track.origin.probability)}`;
    // A handover goes straight from one lane to the other.
    const left = track.origin.overlap_seconds === undefined ? before.last : track.first;
    return line(kind, x(left), y(before.camera), x(track.first), y(track.camera));
  });
  const marks = tracks.flatMap((track) => {
    const lane = y(track.camera);
    const label = svg("text", { x: x(track.first), y: lane - 11 }, odds(track));
    return [
      line("pass", x(track.first), lane, x(track.last), lane),
      track.origin && tracks.length <= MOST_LABELLED && label,
    ];
  });
  const lanes = cameras.map((camera) => line("lane", "0", y(camera), "100%", y(camera)));
  const label = `Timeline across ${cameras.join(", ")}. The list below gives each step.`;
  const size = { width: "100%", height: cameras.length * LANE };
  const ticks = [0, 0.5, 1].map((share) => note(clock(start + share * length)));
  return h(
    "div",
    { class: "timeline", "--hue": hue(id) },
    h(
      "div",
      { class: "lanes" },
      ...cameras.map((camera) => h("span", {}, cameraName(camera, LONGEST_NAME))),
    ),
    svg("svg", { ...size, role: "img", "aria-label": label }, ...lanes, ...ways, ...marks),
    h("div", { class: "ticks" }, ...ticks),
  );
}
