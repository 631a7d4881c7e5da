// Cameras' names: shortening them so that they still differ, and finding them.

/** @type {string[][]} The letters of each of the site's names. */
let names = [];
/** @type {Map<string, string>} */
const shortened = new Map();

/** @param {string[]} ids */
export function useNames(ids) {
  names = ids.map((id) => [...id]);
  shortened.clear();
}

/**
 * @param {string[]} letters
 * @param {number} most
 * @param {number} head How many letters come before the cut.
 */
const cut = (letters, most, head) =>
  [...letters.slice(0, head), "…", ...letters.slice(letters.length + head + 1 - most)].join("");

/**
 * Cuts as near the middle as leaves the name unlike the others. If no cut does, it keeps the part
 * where the name differs from the one most like it.
 * @param {string[]} letters
 * @param {number} most
 */
function distinctive(letters, most) {
  const others = names.filter((other) => other.length > most && other.join() !== letters.join());
  const middle = Math.floor((most - 1) / 2);
  const heads = [...Array(most).keys()].sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle));
  for (const head of heads) {
    const text = cut(letters, most, head);
    if (others.every((other) => cut(other, most, head) !== text)) return text;
  }
  const shared = others.map((other) => letters.findIndex((letter, at) => letter !== other[at]));
  const start = Math.max(1, ...shared.map((length) => length - middle));
  return `…${letters.slice(start, start + most - 2).join("")}…`;
}

/** @param {string} name */
export function shorten(name, most = Number.POSITIVE_INFINITY) {
  const [letters, key] = [[...name], `${most} ${name}`];
  if (letters.length <= most) return name;
  const text = shortened.get(key) ?? distinctive(letters, most);
  shortened.set(key, text);
  return text;
}

/** @param {string} text */
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * Whether a text has every word sought, in any order, letter case or accents.
 * @param {string} text
 * @param {string} sought
 */
export const hasWords = (text, sought) =>
  plain(sought)
    .split(/\s+/)
    .every((word) => plain(text).includes(word));
