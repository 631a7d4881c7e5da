// Search by picture: who in the gallery looks like this.

/** @import {Matches, Status, View} from "./types.js" */
import { ask, explain } from "./daemon.js";
import { h, show } from "./dom.js";
import { cameraChoice, empty, field, journey, note, panel } from "./parts.js";
import { thumbnail } from "./thumbnail.js";

/**
 * Lets a pointer drag a box over the picture, and writes it into `box` in the picture's pixels.
 * @param {HTMLImageElement} picture
 * @param {HTMLInputElement} box
 */
function boxByDragging(picture, box) {
  /** @type {(event: PointerEvent) => [number, number]} */
  const place = (event) => {
    const scale = picture.naturalWidth / picture.clientWidth;
    return [Math.round(event.offsetX * scale), Math.round(event.offsetY * scale)];
  };
  let from = [0, 0];
  picture.addEventListener("pointerdown", (event) => {
    picture.setPointerCapture(event.pointerId);
    from = place(event);
    box.value = "";
  });
  picture.addEventListener("pointermove", (event) => {
    if (!picture.hasPointerCapture(event.pointerId)) return;
    const [[x0 = 0, y0 = 0], [x1, y1]] = [from, place(event)];
    const size = [Math.abs(x1 - x0), Math.abs(y1 - y0)];
    box.value = Math.min(...size) > 3 ? [Math.min(x0, x1), Math.min(y0, y1), ...size].join() : "";
    box.dispatchEvent(new Event("input"));
  });
  picture.addEventListener("pointerup", () => {
    for (const kind of ["input", "change"]) box.dispatchEvent(new Event(kind));
  });
}

/**
 * @param {Status} status
 * @returns {View}
 */
export function search(status) {
  const chooser = h("input", { type: "file", accept: "image/jpeg,image/png,image/webp,image/bmp" });
  const picture = h("img", { alt: "The picture to search with", draggable: "false" });
  const outline = h("div", { class: "outline", hidden: true });
  const frame = h("div", { class: "frame", hidden: true }, picture, outline);
  const box = h("input", { type: "text", placeholder: "x,y,w,h", spellcheck: "false" });
  const camera = cameraChoice(status.cameras, "None of these");
  const results = h("div", { "aria-live": "polite" });
  /** @type {File | undefined} */
  let file;
  let searches = 0;

  function drawBox() {
    const [x = 0, y = 0, w = 0, height = 0] = box.value.split(",").map(Number);
    const [across, down] = [100 / picture.naturalWidth, 100 / picture.naturalHeight];
    outline.hidden = !(w > 0 && height > 0);
    Object.assign(outline.style, {
      left: `${x * across}%`,
      top: `${y * down}%`,
      width: `${w * across}%`,
      height: `${height * down}%`,
    });
  }

  async function find() {
    if (!file) return;
    const mine = ++searches;
    const query = { box: box.value, camera: camera.value, limit: 10 };
    const outcome = await ask("search", query, { method: "POST", body: file }).then(
      (/** @type {Matches} */ { matches }) => {
        const rows = matches.map(({ identity, similarity, track }) => {
          const score = [h("b", {}, similarity.toFixed(2)), note("similarity")];
          const likest = h(
            "div",
            { class: "likest" },
            track && thumbnail(track),
            h("div", {}, ...score),
          );
          return journey(identity, likest);
        });
        return rows.length > 0
          ? h("ol", { class: "journeys" }, ...rows)
          : empty("No one to compare with", "Search again once a camera has seen someone.");
      },
      (error) => empty("That search did not work", explain(error)),
    );
    if (mine === searches) show(results, outcome);
  }

  /** @param {FileList | null | undefined} files */
  function take(files) {
    if (!files?.[0]) return;
    file = files[0];
    URL.revokeObjectURL(picture.src);
    picture.src = URL.createObjectURL(file);
    [frame.hidden, outline.hidden, box.value] = [false, true, ""];
    find();
  }

  const form = h(
    "div",
    { class: "search" },
    h("label", { class: "drop" }, h("b", {}, "Choose a picture"), "or drop or paste one", chooser),
    frame,
    field("Box: in a whole frame, drag around the person", box),
    field("Taken by camera", camera),
    note("The picture is compared with the gallery, and not stored."),
  );
  const root = h(
    "div",
    { class: "columns narrow-first" },
    panel("Picture", null, form),
    panel("Most alike", note("By looks alone: a lead, not a match"), results),
  );
  show(results, empty("No picture yet", "Use one of a single person, from head to foot."));
  boxByDragging(picture, box);
  box.addEventListener("input", drawBox);
  for (const control of [box, camera]) control.addEventListener("change", find);
  chooser.addEventListener("change", () => take(chooser.files));
  root.addEventListener("dragover", (event) => event.preventDefault());
  root.addEventListener("drop", (event) => {
    event.preventDefault();
    take(event.dataTransfer?.files);
  });
  return { title: "Search", root, async update() {}, paste: take };
}
