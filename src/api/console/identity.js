// One identity: its way across the cameras, the evidence for each step, and what can be done.

/** @import {Erasure, Identity, MadeCorrection, Site, Track, View} from "./types.js" */
import { href, parameter } from "./address.js";
import {
  askToJoin,
  mayCorrect,
  notThisPerson,
  samePerson,
  setTag,
  undoButton,
} from "./corrections.js";
import { ask, download, Refusal } from "./daemon.js";
import { confirm } from "./dialog.js";
import { button, h, show } from "./dom.js";
import { showFailure } from "./failure.js";
import { askToSave, hasFootage, playButton } from "./footage.js";
import { refresh } from "./loop.js";
import * as parts from "./parts.js";
import { badge, cameraLink, cameraName, empty, note, panel, time } from "./parts.js";
import { alsoOn, exhibit, flags, moreLikeThis, tags } from "./rows.js";
import { thumbnail } from "./thumbnail.js";
import { timeline } from "./timeline.js";
import { percent, secondsBetween, several, span } from "./words.js";

const LEAST_RIVAL = 0.01;
/** @type {Record<string, string>} */
const WHY_EXPIRED = {
  retention: "it had not been seen for as long as gallery.retention",
  max_age: "it had reached gallery.max_age",
  capacity: "the gallery was full",
  model_changed: "the model was changed",
};

/**
 * The odds of a step. A sighting that began an identity has none of being new once an earlier one
 * has joined it, and one that is first only by a revision has none at all.
 * @param {Track} track
 * @param {boolean} correctable
 */
function evidence(track, correctable) {
  const { origin, runner_up: rival } = track;
  const began = track.decided === "created";
  if (track.by === "operator") return h("div", { class: "odds" }, note("Put here by an operator"));
  if (!origin && !began) return null;
  const probability = origin?.probability ?? track.probability;
  const hasRival = rival && rival.probability >= LEAST_RIVAL && probability === track.probability;
  return h(
    "div",
    { class: `odds ${origin ? parts.confidence(probability) : "plain"}` },
    h("span", {}, h("b", {}, percent(probability)), origin ? " this person" : " someone new"),
    h("span", { class: "bar", "--share": probability }),
    hasRival &&
      h(
        "div",
        {},
        note(`${percent(rival.probability)} runner-up`),
        parts.identityLink(rival.identity, track.track_key),
        correctable && samePerson(track.identity, rival.identity, track.track_key),
      ),
  );
}

/**
 * @param {Track} track
 * @param {Identity} identity
 * @param {Site} site
 */
function step(track, identity, site) {
  const { origin, crop, crops } = track;
  const source = crop.path ?? crop.ref;
  const length = crops === null ? "in view" : several(crops, "crop");
  const correctable = mayCorrect(site, identity);
  return h(
    "li",
    { class: "step", "aria-current": track.track_key === parameter("track") && "true" },
    thumbnail(track),
    h(
      "div",
      {},
      h("div", {}, cameraLink(track.camera, track.track_key), time(track.first), ...flags(track)),
      origin
        ? (alsoOn(origin) ??
            note(`${span(origin.transit_seconds)} after `, cameraName(origin.camera)))
        : note("First sighting"),
      note(
        `Track key ${track.track_key} · tracker's id `,
        h("bdi", {}, track.track),
        ` · ${length}`,
        source && ` · ${source}`,
      ),
      track.next !== null && note("Cut here: the tracker went on to follow someone else"),
      h(
        "div",
        {},
        hasFootage(site) && playButton(track),
        moreLikeThis(track, site, identity.state === "live"),
        correctable && identity.track_count > 1 && notThisPerson(track),
      ),
    ),
    evidence(track, correctable),
  );
}

/**
 * @param {Identity} identity
 * @param {string} asked
 */
function summary(identity, asked) {
  const { id, tracks, track_count: total, ended, reason } = identity;
  const cameras = new Set(tracks.map((track) => track.camera)).size;
  const stay = span(secondsBetween(identity.first_seen, identity.last_seen));
  return [
    h("h2", { class: "identity", "--hue": parts.hue(id) }, id),
    identity.state === "live" ? badge("good", "in the gallery") : badge("plain", "expired"),
    ...tags(identity),
    note(`${several(total, "sighting")} on ${several(cameras, "camera")} over ${stay}`),
    ended && note("Expired at ", time(ended), `, because ${WHY_EXPIRED[reason ?? ""]}`),
    id !== asked.toLowerCase() && note(`${asked} was merged into this identity`),
    total > tracks.length && note(`The latest ${tracks.length} are shown; an export has all`),
  ];
}

/**
 * The latest correction of an identity. Any earlier one shows once this is undone.
 * @param {MadeCorrection} made
 * @param {boolean} correctable
 */
function latestCorrection({ correction, time: at, identity, from, merged, moved }, correctable) {
  const target = parts.identityLink(identity, "correction");
  const what = merged
    ? [`${from} was joined to `, target]
    : [`Track key ${moved[0]} was moved from ${from} to `, target];
  const text = h("span", {}, ...what, " at ", time(at));
  return parts.notice("plain", "Latest correction", text, correctable && undoButton(correction));
}

/** @param {Identity} identity */
function askWhomToJoin({ id, tracks }) {
  const other = h("input", { type: "text", required: true, spellcheck: "false" });
  const search = href("search", { track: tracks.at(-1)?.track_key });
  const hint = h("p", {}, h("a", { href: search }, "Or pick from those who look alike"));
  const act = () => askToJoin(id, other.value.trim());
  confirm("Same person as whom?", [parts.field("Their id", other), hint], {
    about: [id],
    label: "Compare",
    act,
  });
  other.focus();
}

/**
 * @param {string} asked The id in the address, which may have been merged into another.
 * @returns {View}
 */
export function identity(asked) {
  const path = `identities/${encodeURIComponent(asked)}`;
  const [heading, actions] = [h("div", { class: "heading" }), h("div", { class: "actions" })];
  const [chart, steps, limits] = [h("div"), h("ol", { class: "steps" }), note()];
  const failure = h("p", { class: "failure", role: "alert" });
  const [root, corrected] = [h("div", { class: "stack" }), h("div")];
  const page = [
    h("div", { class: "title" }, heading, actions),
    failure,
    corrected,
    panel("Journey", null, chart),
    panel("Sightings", limits, steps),
  ];
  /** Whom Forget would erase. It keeps up with merges while the question is open. */
  const whom = h("div");
  /** @type {Identity} */
  let shown;
  let erased = false;

  /** @param {() => Promise<unknown>} act */
  const attempt = (act) => () => {
    show(failure);
    act().then(refresh, (error) => showFailure(failure, error));
  };

  /**
   * @param {string} title
   * @param {string} why
   */
  function dismiss(title, why) {
    const back = h("a", { href: "#/" }, "Back to live sightings");
    show(root, h("div", { class: "panel" }, empty(title, h("p", {}, why), back)));
  }

  function askToForget() {
    const text = "Its embeddings, thumbnails and history are erased. This cannot be undone.";
    const act = async () => {
      /** @type {Erasure} */
      const erasure = await ask(path, {}, { method: "DELETE" });
      erased = true;
      dismiss(`${erasure.identity} is forgotten`, erasure.note);
      refresh();
    };
    const answer = { about: [shown.id], label: "Forget for good", danger: true, act };
    confirm("Forget this person?", [whom, h("p", {}, text)], answer);
  }

  /** @param {Site} site */
  function offer(site) {
    const locked = !mayCorrect(site, shown);
    const { scopes } = site.caller;
    const admin = { disabled: !scopes.includes("admin") };
    const toggles = site.tags.map((tag) => {
      const isSet = shown.tags.includes(tag);
      const state = { "aria-pressed": String(isSet), "data-key": `tag ${tag}`, disabled: locked };
      const toggle = attempt(() => setTag(shown.id, tag, !isSet));
      return button(tag, toggle, state);
    });
    const save = attempt(() => download(`${shown.id}.json`, `${path}/export`));
    show(
      actions,
      toggles.length > 0 && h("div", { class: "tags" }, note("Tags"), ...toggles),
      button("Same person as…", () => askWhomToJoin(shown), { disabled: locked }),
      hasFootage(site) && button("Save journey…", () => askToSave(shown.id)),
      button("Export", save, admin),
      button("Forget…", askToForget, admin),
    );
    show(
      limits,
      shown.state === "expired" && "An expired journey is final. ",
      !scopes.includes("operate") && "Corrections and tags need an operate token. ",
      admin.disabled && "Export and Forget need an admin token.",
    );
  }

  return {
    title: `Identity ${asked}`,
    root,
    reveal: () => steps.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" }),
    async update(_, site) {
      try {
        if (!erased) shown = await ask(path);
      } catch (error) {
        if (!(error instanceof Refusal && [400, 404].includes(error.status))) throw error;
        if (!erased) dismiss("No such identity", error.message);
        return;
      }
      if (erased) return;
      /** @type {{corrections: MadeCorrection[]}} */
      const { corrections } = await ask("corrections", { identity: shown.id, limit: 1 });
      if (erased) return;
      show(corrected, ...corrections.map((one) => latestCorrection(one, mayCorrect(site, shown))));
      corrected.hidden = corrections.length === 0;
      offer(site);
      show(heading, ...summary(shown, asked));
      show(whom, exhibit(shown));
      show(chart, shown.tracks.length > 0 && timeline(shown));
      show(steps, ...shown.tracks.map((track) => step(track, shown, site)));
      show(root, ...page);
    },
  };
}
