// The charts of occupancy and of lines.

/** @import {Crossings, OccupancyReport} from "./types.js" */
import { barChart } from "./bars.js";
import { h } from "./dom.js";
import { empty, note, table } from "./parts.js";
import { periodNames } from "./report-periods.js";
import { count } from "./words.js";

const MOST_CHARTED_LINES = 4;

/** @param {OccupancyReport} report */
export function occupancy(report) {
  if (!report.total.max) {
    return [empty("No one was in view", "A feed of single snapshots shows no one as in view.")];
  }
  const name = periodNames(report);
  const bars = report.periods.map(({ start, mean, max }) => {
    const figures =
      max === null ? "reidd was not running" : `at most ${max}, and ${mean} on average`;
    return { tick: name(start), title: `${name(start)}: ${figures}`, value: max ?? 0 };
  });
  const key = `The most people in view at once, staff included. The mean is ${report.total.mean}.`;
  return [barChart("Most in view by period", bars), h("p", { class: "remark" }, note(key))];
}

/**
 * @param {Crossings} report
 * @param {string} id
 * @param {"in" | "out"} direction
 */
function lineChart(report, id, direction) {
  const name = periodNames(report);
  const bars = report.periods.map(({ start, lines }) => {
    const value = lines.find((line) => line.id === id)?.[direction] ?? 0;
    return { tick: name(start), title: `${name(start)}: ${value} ${direction}`, value };
  });
  const caption = h("p", { class: "remark" }, h("b", {}, h("bdi", {}, id), `, ${direction}`));
  return h("div", {}, barChart(`${id}, ${direction}, by period`, bars), caption);
}

/** @param {Crossings} report */
export function crossings(report) {
  const rows = report.lines.map((line) => [h("bdi", {}, line.id), count(line.in), count(line.out)]);
  const charts = report.lines
    .filter((line) => line.in + line.out > 0)
    .toSorted((a, b) => b.in + b.out - a.in - a.out)
    .slice(0, MOST_CHARTED_LINES)
    .flatMap(({ id }) => [lineChart(report, id, "in"), lineChart(report, id, "out")]);
  return [table(["Line", "In", "Out"], rows), h("div", { class: "columns even" }, ...charts)];
}
