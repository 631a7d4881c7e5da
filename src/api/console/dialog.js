// Asking before something is done. At most one question is open.

/** @import {Child} from "./dom.js" */
import { lookUp } from "./daemon.js";
import { button, h } from "./dom.js";
import { showFailure } from "./failure.js";

/** @typedef {(closed: AbortSignal) => Promise<void>} Action */

/** @type {string[]} The ids of those whom the open question is about. */
let subjects = [];

export function closeDialog() {
  const dialog = document.querySelector("dialog");
  dialog?.close();
  // Its `close` event comes later.
  dialog?.remove();
}

export async function closeDialogIfErased() {
  const asked = subjects;
  const found = await Promise.all(asked.map((id) => lookUp(`identities/${id}`)));
  if (asked === subjects && found.includes(undefined)) closeDialog();
}

/**
 * @param {string} title
 * @param {string[]} about
 * @param {Child[]} children
 */
function open(title, about, ...children) {
  subjects = about;
  const heading = h("h2", { id: "question" }, title);
  const dialog = h("dialog", { "aria-labelledby": "question" }, heading, ...children);
  dialog.addEventListener("close", () => dialog.remove());
  closeDialog();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Shows something that needs no answer.
 * @param {string} title
 * @param {string[]} about
 * @param {Child[]} body
 */
export function present(title, about, ...body) {
  const close = button("Close", () => dialog.close(), { autofocus: true });
  const dialog = open(title, about, ...body, h("div", { class: "actions" }, close));
  return dialog;
}

/**
 * If `act` fails, the dialog stays open and says why. Closing it aborts the signal that `act` is given.
 * @param {string} title
 * @param {Child[]} body
 * @param {{about: string[], label: string, danger?: boolean, act: Action}} answer
 */
export function confirm(title, body, { about, label, danger, act }) {
  const failure = h("p", { class: "failure", role: "alert" });
  const agree = h("button", { type: "submit", class: danger && "danger" }, label);
  const cancel = button("Cancel", () => dialog.close(), { autofocus: true });
  const form = h("form", {}, ...body, failure, h("div", { class: "actions" }, cancel, agree));
  const dialog = open(title, about, form);
  const closing = new AbortController();
  dialog.addEventListener("close", () => closing.abort());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    agree.disabled = true;
    try {
      await act(closing.signal);
      dialog.close();
    } catch (error) {
      showFailure(failure, error);
      agree.disabled = false;
    }
  });
}
