// "Same person" and "not this person", and undoing them.

/** @import {Child} from "./dom.js" */
/** @import {Correction, Identity, Site, Track} from "./types.js" */
import { ask, explain, lookUp, post, Refusal } from "./daemon.js";
import { confirm } from "./dialog.js";
import { button, h } from "./dom.js";
import { refresh } from "./loop.js";
import { identityLink, notice } from "./parts.js";
import { exhibit, exhibitOf } from "./rows.js";
import { several } from "./words.js";

/** @type {HTMLElement | undefined} What became of the latest correction. */
let outcome;
let made = 0;

export const undoNotice = () => outcome;
/** It changes with each correction made in this tab. */
export const correctionsMade = () => made;

export function discardUndo() {
  outcome = undefined;
}

export async function discardUndoIfErased() {
  const shown = outcome;
  const id = shown?.querySelector(".identity")?.textContent;
  if (id && !(await lookUp(`identities/${id}`)) && shown === outcome) discardUndo();
}

/**
 * @param {"good" | "bad"} tone
 * @param {string} title
 * @param {Child[]} text
 * @param {Child} [action]
 */
function tell(tone, title, text, action) {
  const dismiss = () => {
    discardUndo();
    refresh();
  };
  const close = button("Dismiss", dismiss, { class: "small" });
  outcome = notice(tone, title, h("span", {}, ...text), action, close);
  // Two notices may read alike, and yet undo different things.
  outcome.dataset.correction = String(++made);
  refresh();
}

/** @param {unknown} error */
const complain = (error) => tell("bad", "Not corrected", [explain(error)]);

/**
 * @param {string} id
 * @param {string} tag
 * @param {boolean} isSet
 */
export const setTag = (id, tag, isSet) =>
  ask(`identities/${id}/tags/${tag}`, {}, { method: isSet ? "PUT" : "DELETE" });

/**
 * The button that undoes a correction. If reidd does not answer, it is offered again.
 * @param {string} correction
 * @returns {HTMLElement}
 */
export function undoButton(correction) {
  async function undo() {
    control.inert = true;
    try {
      /** @type {Correction} */
      const { identity } = await post(`corrections/${correction}/undo`, {});
      tell("good", "Undone", ["Moved back to ", identityLink(identity.id, "undone")]);
    } catch (error) {
      const isFinal = error instanceof Refusal && [404, 409].includes(error.status);
      tell("bad", "Not undone", [explain(error)], !isFinal && undoButton(correction));
    }
    control.inert = false;
  }
  const control = button("Undo", undo, { class: "small", "data-key": `undo ${correction}` });
  return control;
}

/** @param {Correction} made */
function offerUndo({ correction, identity, moved }) {
  if (correction === null) return tell("good", "No change", ["Nothing needed to change."]);
  const link = identityLink(identity.id, "corrected");
  const text = [`${several(moved.length, "sighting")} moved to `, link];
  tell("good", "Corrected", text, undoButton(correction));
}

/**
 * @param {Site} site
 * @param {Identity[]} identities
 */
export const mayCorrect = (site, ...identities) =>
  site.caller.scopes.includes("operate") && identities.every(({ state }) => state === "live");

/**
 * The button that takes a sighting out of a journey.
 * @param {Track} track
 */
export function notThisPerson(track) {
  const key = track.track_key;
  const act = async () => offerUndo(await post(`tracks/${key}/move`, { identity: null }));
  const text = "It is taken out of the journey, as someone new. reidd will not put it back.";
  const question = () =>
    confirm("Is this sighting someone else?", [exhibitOf(track), h("p", {}, text)], {
      about: [track.identity],
      label: "Take it out",
      act,
    });
  return button("Not this person", question, { class: "small", "data-key": `part ${key}` });
}

/**
 * Shows two journeys, and joins them if the operator agrees.
 * @param {string} id
 * @param {string} otherId
 */
export async function askToJoin(id, otherId) {
  const paths = [id, otherId].map((one) => `identities/${encodeURIComponent(one)}`);
  // Read first, so that reidd refuses the join after any merge that the journeys do not show.
  const { latest } = await ask("events", { after: "latest" });
  /** @type {Identity[]} */
  const both = await Promise.all(paths.map((path) => ask(path)));
  const [into, from] = both.map((one) => one.id);
  const act = async () =>
    offerUndo(await post(`identities/${into}/merge`, { from, as_of: latest }));
  const text = h("p", {}, "Their journeys become one, and reidd will not part them again.");
  confirm("Are these the same person?", [exhibit(...both), text], {
    about: both.map((one) => one.id),
    label: "Join them",
    act,
  });
}

/**
 * The button that joins another journey to this one.
 * @param {string} id
 * @param {string} otherId
 * @param {string} key Tells apart several such buttons.
 */
export function samePerson(id, otherId, key = otherId) {
  const act = () => askToJoin(id, otherId).catch(complain);
  return button("Same person", act, { class: "small", "data-key": `join ${id} ${key}` });
}
