// The names of a report's periods, on the site's own clock.

/** @typedef {{every: string, periods: {start: string}[]}} Periodic */

/**
 * Which parts of a date tell a report's periods apart.
 * @param {Periodic} report
 * @returns {Intl.DateTimeFormatOptions}
 */
function partsOfDate({ every, periods }) {
  if (every.endsWith("mo")) return { month: "short", year: "numeric" };
  if (/[dw]$/.test(every)) return { day: "numeric", month: "short" };
  const isOneDay = periods[0]?.start.slice(0, 10) === periods.at(-1)?.start.slice(0, 10);
  return {
    ...(!isOneDay && { day: "numeric", month: "short" }),
    hour: "2-digit",
    minute: "2-digit",
  };
}

/**
 * Gives a function that names a period by its start, which has the site's offset.
 * @param {Periodic} report
 */
export function periodNames(report) {
  /** @type {Intl.DateTimeFormatOptions} */
  const format = { ...partsOfDate(report), timeZone: "UTC", hourCycle: "h23" };
  return (/** @type {string} */ start) =>
    new Date(`${start.slice(0, 19)}Z`).toLocaleString(undefined, format);
}
