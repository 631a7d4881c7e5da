// Reports: how many came, how long they stayed, which way they went, and how many at once.

/** @import {Query} from "./daemon.js" */
/** @import {Dwell, Routes, Site, Status, View, Visitors} from "./types.js" */
import { barChart } from "./bars.js";
import { correctionsMade } from "./corrections.js";
import { ask, download, explain } from "./daemon.js";
import { button, h, show } from "./dom.js";
import { isOutage, showFailure } from "./failure.js";
import { flow } from "./flow.js";
import { cameraLink, empty, figure, note, panel, table, way } from "./parts.js";
import { reportFilters } from "./report-filters.js";
import { periodNames } from "./report-periods.js";
import { crossings, occupancy } from "./report-places.js";
import { count, percent, roundSpan, several, span } from "./words.js";

/** A report may take a while to make, and changes slowly. */
const FRESH_MILLIS = 15 * 1000;
/** Any of these may be an operator's doing, so after one a report is stale sooner. */
const REVISIONS = ["tagged", "erased", "merged", "unmerged", "reassigned"];
const REVISED_MILLIS = 2 * 1000;
const MOST_ROUTES = 12;
const MOST_DOORS = 8;

/** @param {number} people */
const whole = (people) => count(Math.round(people));

const noOne = () => empty("No one was seen", "Try other days, or another camera.");

/** @param {Visitors} report */
function visitors(report) {
  if (report.total.identities === 0) return [noOne()];
  const name = periodNames(report);
  const bars = report.periods.map(({ start, people, low, high }) => {
    const tick = name(start);
    const title = `${tick}: about ${whole(people)}, likely ${whole(low)} to ${whole(high)}`;
    return { tick, title, value: people, range: /** @type {[number, number]} */ ([low, high]) };
  });
  const key =
    "A bar estimates the people who arrived, allowing for missed and wrong links. " +
    "The truth is on its line about 9 times in 10.";
  return [barChart("Visitors by period", bars), h("p", { class: "remark" }, note(key))];
}

/** @param {Dwell} report */
function dwell({ total, histogram, camera, area }) {
  if (total.identities === 0) return [noOne()];
  const bars = histogram.map(({ from_seconds: from, to_seconds: to, people }) => {
    const stay = to === null ? `Over ${roundSpan(from)}` : `${roundSpan(from)} to ${roundSpan(to)}`;
    return { tick: roundSpan(from), title: `${stay}: about ${whole(people)}`, value: people };
  });
  const key = note(
    camera || area
      ? `People, by the time that they spent there: ${span(total.total_seconds)} in all.`
      : "People, by the time from their first sighting to their last.",
  );
  return [
    barChart("People by length of stay", bars, bars.length),
    h("p", { class: "remark" }, key),
  ];
}

/** @param {Routes} report */
function routes({ routes: all }) {
  if (all.length === 0)
    return [empty("No moves", "No one was followed on a walk between cameras.")];
  const busiest = all.slice(0, MOST_ROUTES);
  const rows = busiest.map(({ from, to, moves, share, mean_seconds: transit }) => [
    way(from, to),
    count(moves),
    percent(share),
    span(transit),
  ]);
  const part = `The busiest ${MOST_ROUTES} of ${count(all.length)} routes. The CSV has them all.`;
  const ways = table(["Route", "Moves", "Share", "Mean transit"], rows);
  return [
    h("div", { class: "columns even" }, flow(busiest), ways),
    all.length > MOST_ROUTES && h("p", { class: "remark" }, note(part)),
  ];
}

/** @param {Routes} report */
function handovers({ handovers: all }) {
  if (all.length === 0) return [];
  const rows = all
    .slice(0, MOST_ROUTES)
    .map((one) => [way(one.from, one.to), count(one.handovers)]);
  const key = "A handover is someone who came into a second view while still in the first.";
  const part = all.length > MOST_ROUTES && ` The CSV has all ${count(all.length)} pairs.`;
  return [
    table(["Overlapping views", "Handovers"], rows),
    h("p", { class: "remark" }, note(key, part)),
  ];
}

/** @param {Routes} report */
function doors({ cameras }) {
  const rows = cameras
    .toSorted((a, b) => b.entries + b.exits - a.entries - a.exits)
    .slice(0, MOST_DOORS)
    .map(({ camera, entries, exits }) => [cameraLink(camera), whole(entries), whole(exits)]);
  return rows.length > 0 ? table(["Camera", "Began here", "Ended here"], rows) : noOne();
}

/**
 * @param {Visitors} people
 * @param {Dwell} stays
 * @param {Routes} moves
 */
function headlines({ total: people }, { total: stays }, { total: moves }) {
  const { median_seconds: median, p90_seconds: longest } = stays;
  const interval = `likely ${whole(people.low)} to ${whole(people.high)}`;
  const tail = longest !== null && `1 in 10 over ${span(longest)}`;
  const besides = moves.handovers > 0 ? `, and ${several(moves.handovers, "handover")}` : "";
  return [
    figure("People", whole(people.people), "", interval),
    figure("Identities", count(people.identities), "", "a plain count, often high"),
    figure("Median stay", median === null ? "–" : span(median), "", tail),
    figure("Moves", count(moves.moves), "", `between cameras${besides}`),
  ];
}

/**
 * The filters that one report takes.
 * @param {string} name
 * @param {Query} query
 * @returns {Query}
 */
function narrowed(name, { camera, area, zone, ...rest }) {
  if (name === "crossings") return { ...rest, zone };
  const place = area ? { area } : { camera };
  if (name === "occupancy") return { ...rest, ...place };
  return { ...rest, zone, ...(name === "dwell" ? place : { camera }) };
}

/**
 * Says which of the chosen filters a report does not take, if any.
 * @param {string} name
 * @param {Query} query
 * @param {string} [subject]
 */
function unfiltered(name, query, subject = "This is") {
  const taken = narrowed(name, query);
  const left = ["camera", "area", "zone"].filter((filter) => query[filter] && !taken[filter]);
  const text = `${subject} not filtered by ${left.join(" or ")}.`;
  return left.length > 0 && h("p", { class: "remark" }, note(text));
}

/**
 * @param {Status} status
 * @param {Site} site
 * @returns {View}
 */
export function reports(status, site) {
  const filters = reportFilters(status, site);
  const [figures, message] = [h("ul", { class: "figures" }), h("div", { class: "panel" })];
  const [people, stays, moves, ends] = [h("div"), h("div"), h("div"), h("div")];
  const [levels, lines] = [h("div"), h("div")];
  const body = h("div", { class: "stack" });
  let [asked, askedAt, revisions, loading] = ["", 0, "", 0];

  /** @param {string} name */
  function csv(name) {
    const failure = h("p", { class: "failure", role: "alert" });
    const save = () => {
      const query = filters.read();
      show(failure);
      if (!query) return;
      const file = `${name}-${query.since}.csv`;
      const saving = download(file, `reports/${name}`, narrowed(name, query), {
        accept: "text/csv",
      });
      saving.catch((error) => showFailure(failure, error));
    };
    const label = { "aria-label": `Download CSV of ${name}` };
    return h("div", { class: "actions" }, failure, button("Download CSV", save, label));
  }
  const panels = [
    panel("Visitors", csv("visitors"), people),
    h(
      "div",
      { class: "columns" },
      panel("Length of stay", csv("dwell"), stays),
      panel("Where visits began and ended", null, ends),
    ),
    site.lines.length > 0 && panel("Lines", csv("crossings"), lines),
    panel("People in view", csv("occupancy"), levels),
    panel("Routes", csv("routes"), moves),
  ];

  /**
   * @param {string} title
   * @param {string} [advice]
   */
  function say(title, advice) {
    show(message, empty(title, advice));
    show(body, message);
  }

  /** @param {Query} query */
  async function load(query) {
    const mine = asked;
    loading++;
    const get = (/** @type {string} */ name) => ask(`reports/${name}`, narrowed(name, query));
    try {
      const [all, inView, crossed] = await Promise.all([
        Promise.all([get("visitors"), get("dwell"), get("routes")]),
        get("occupancy"),
        site.lines.length > 0 && get("crossings"),
      ]);
      if (mine !== asked) return;
      show(figures, ...headlines(...all));
      show(people, ...visitors(all[0]), unfiltered("visitors", query));
      show(stays, ...dwell(all[1]), unfiltered("dwell", query));
      show(moves, ...routes(all[2]), ...handovers(all[2]), unfiltered("routes", query));
      show(ends, doors(all[2]), unfiltered("routes", query));
      show(levels, ...occupancy(inView), unfiltered("occupancy", query));
      show(lines, ...(crossed ? crossings(crossed) : []), unfiltered("crossings", query));
      const above = unfiltered("visitors", query, "People, Identities and Moves are");
      show(body, figures, above, ...panels);
    } catch (error) {
      if (mine !== asked) return;
      say("No report", explain(error));
      if (isOutage(error)) askedAt = 0;
    } finally {
      loading--;
    }
  }

  const zone = h("p", { class: "remark" }, note(`Days and hours are the site's: ${site.timezone}`));
  const heading = panel("Reports", filters.shortcuts, filters.root, zone);
  return {
    title: "Reports",
    root: h("div", { class: "stack" }, heading, body),
    async update({ now, events }) {
      filters.follow(now);
      const counts = REVISIONS.map((type) => events[`reidd.identity.${type}`]);
      const revised = [correctionsMade(), ...counts].join();
      const lasts = revised === revisions ? FRESH_MILLIS : REVISED_MILLIS;
      const query = filters.read();
      const wanted = JSON.stringify(query ?? null);
      if (wanted === asked && (loading > 0 || Date.now() - askedAt < lasts)) return;
      if (wanted !== asked) say(query ? "Counting…" : "No report");
      [asked, askedAt, revisions] = [wanted, Date.now(), revised];
      // The rest of the console does not wait for it.
      if (query) load(query);
    },
  };
}
