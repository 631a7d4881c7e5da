// Controls whose state is in the address. Each starts from it, and writes to it.

import { address, amend, parameter } from "./address.js";
import { button, h, show } from "./dom.js";
import { refresh } from "./loop.js";
import { shorten } from "./names.js";
import { cameraName, field } from "./parts.js";

const LONGEST_OPTION = 48;

/**
 * @param {string} name The parameter.
 * @param {string} none The choice that leaves it out.
 * @param {string[]} values
 * @param {(value: string) => string} label
 */
export function choice(name, none, values, label = (value) => shorten(value, LONGEST_OPTION)) {
  // An address may name what the configuration no longer does.
  const all = new Set(["", ...values, parameter(name)]);
  const options = [...all].map((value) => h("option", { value }, value ? label(value) : none));
  const select = h("select", {}, ...options);
  select.value = parameter(name);
  select.addEventListener("change", () => {
    amend({ [name]: select.value });
    refresh();
  });
  return select;
}

/** @param {{id: string}[]} cameras */
export const cameraChoice = (cameras, none = "All cameras") =>
  choice(
    "camera",
    none,
    cameras.map(({ id }) => id),
  );

/**
 * Any number of cameras. A change is told by a `change` event.
 * @param {string} name The parameter, which is repeated.
 * @param {string} label
 * @param {{id: string}[]} cameras
 */
export function camerasChoice(name, label, cameras) {
  const options = cameras.map(({ id }) => h("option", { value: id }, shorten(id, LONGEST_OPTION)));
  const none = h("option", { value: "" });
  const select = h("select", {}, none, ...options);
  const chips = h("div", { class: "tally" });
  const root = h("div", { class: "chosen" }, field(label, select), chips);
  const chosen = () => address().query.getAll(name);

  function draw() {
    show(none, chosen().length > 0 ? "Add a camera" : "Any camera");
    const removers = chosen().map((id) => {
      const chip = button("", () => remove(id), { class: "small", "aria-label": `Remove ${id}` });
      chip.append(cameraName(id, LONGEST_OPTION / 2), " ×");
      return chip;
    });
    show(chips, ...removers);
  }

  /** @param {string} id */
  function remove(id) {
    amend({ [name]: chosen().filter((other) => other !== id) });
    draw();
    root.dispatchEvent(new Event("change", { bubbles: true }));
  }

  select.addEventListener("change", () => {
    amend({ [name]: [...new Set([...chosen(), select.value])] });
    select.value = "";
    draw();
  });
  draw();
  return root;
}

/**
 * Buttons that turn a list's pages. The address holds the cursors that led to this one.
 * @param {string} name The parameter, which is repeated.
 */
export function pager(name, [backLabel, onLabel] = ["Previous", "Next"]) {
  /** @type {string | null} */
  let next = null;
  const trail = () => address().query.getAll(name);
  /** @param {string[]} cursors */
  function turn(cursors) {
    amend({ [name]: cursors });
    refresh();
  }
  const back = button(backLabel, () => turn(trail().slice(0, -1)));
  const on = button(onLabel, () => next && trail().at(-1) !== next && turn([...trail(), next]));
  const root = h("div", { class: "actions" }, back, on);
  return {
    root,
    cursor: () => trail().at(-1),
    rewind: () => turn([]),
    /** @param {string | null} cursor That of the page after the one shown. */
    setNext(cursor) {
      next = cursor;
      [back.disabled, on.disabled] = [trail().length === 0, next === null];
      root.hidden = back.disabled && on.disabled;
    },
  };
}
