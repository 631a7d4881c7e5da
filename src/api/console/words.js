// Numbers, names and times, as people read them.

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
 * Keeps a name's direction of writing to itself, where there can be no markup.
 * @param {string} name
 */
export const isolated = (name) => `\u2068${name}\u2069`;

/**
 * @param {number} seconds
 * @returns {string}
 */
export function span(seconds) {
  if (seconds < 0) return `−${span(-seconds)}`;
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 597) return `${(seconds / 60).toFixed(1)} min`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${(seconds / 3600).toFixed(1)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/**
 * A link's time. It is negative where the second sighting usually begins before the first ends.
 * @param {number} seconds
 */
export const transitTime = (seconds) => (seconds < 0 ? `${span(-seconds)} overlap` : span(seconds));

/** @param {number} seconds A whole number of seconds, minutes or hours. */
export function roundSpan(seconds) {
  if (seconds < 60) return `${seconds} s`;
  return seconds < 3600 ? `${seconds / 60} min` : `${seconds / 3600} h`;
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

/** The name of the browser's time zone. */
export const zone = () => spaced(Intl.DateTimeFormat().resolvedOptions().timeZone);
