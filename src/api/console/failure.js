// Saying why an action failed, where it can be seen and for as long as it is true.

import { explain, Refusal } from "./daemon.js";
import { show } from "./dom.js";

/** Time to read a message, before it can be taken away. */
const READING_MILLIS = 5000;

/** @type {Map<HTMLElement, number>} The messages about an outage, and when each was shown. */
const outages = new Map();

/** @param {unknown} error */
export const isOutage = (error) => !(error instanceof Refusal) || error.status >= 500;

/**
 * @param {HTMLElement} element
 * @param {unknown} error
 */
export function showFailure(element, error) {
  show(element, explain(error));
  element.scrollIntoView({ block: "nearest" });
  if (isOutage(error)) outages.set(element, Date.now());
  else outages.delete(element);
}

/** Call it whenever the daemon has answered. */
export function clearOutages() {
  for (const [element, shown] of outages) {
    if (Date.now() - shown > READING_MILLIS && outages.delete(element)) show(element);
  }
}
