// Numbers and times, as people read them.

/** @param {number} value */
export const count = (value) => value.toLocaleString("en");

/**
 * @param {number} value
 * @param {string} one
 */
export const several = (value, one, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;

/**
 * Rounds down, so that nothing in doubt reads as certain.
 * @param {number} probability
 */
export const percent = (probability) => `${Math.floor(probability * 100 + 1e-6)}%`;

/** @param {string} name */
export const spaced = (name) => name.replaceAll("_", " ");

/**
 * @param {number} seconds
 * @returns {string}
 */
export function span(seconds) {
  if (seconds < 0) return `−${span(-seconds)}`;
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${(seconds / 3600).toFixed(1)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/**
 * @param {string} from
 * @param {string} to
 */
export const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

/**
 * The local time of day, with the date unless it is today.
 * @param {string | number} time
 */
export function clock(time) {
  const date = new Date(time);
  const day = date.toLocaleDateString(undefined, { day: "numeric", month: "short" });
  const hour = date.toLocaleTimeString(undefined, { hourCycle: "h23" });
  return date.toDateString() === new Date().toDateString() ? hour : `${day} ${hour}`;
}
