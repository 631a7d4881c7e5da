// Picks the view for the address, and keeps it up to date. The daemon is the authority on
// identities, so events are not folded here: each view asks for the present state.

/** @import {Site, Status, View} from "./types.js" */
import { address, discardMemories, memory, parameter } from "./address.js";
import { camera } from "./camera.js";
import { cameras } from "./cameras.js";
import { discardUndo, discardUndoIfErased, undoNotice } from "./corrections.js";
import { ask, erasures, hasToken, Refusal, useToken } from "./daemon.js";
import { closeDialog, closeDialogIfErased } from "./dialog.js";
import { h, show } from "./dom.js";
import { clearOutages } from "./failure.js";
import { discardFollowing, followingNotices, watchFollowed } from "./following.js";
import { askStatus } from "./health.js";
import { history } from "./history.js";
import { identity } from "./identity.js";
import { live } from "./live.js";
import { keepUpdating, refresh } from "./loop.js";
import { useNames } from "./names.js";
import { notice } from "./parts.js";
import { reports } from "./reports.js";
import { search } from "./search.js";
import { signInForm, takeLinkedToken } from "./sign-in.js";
import { discardPictures } from "./thumbnail.js";
import { clock, zone } from "./words.js";

const [MOST_FAULTS, MOST_NOTICES] = [5, 3];

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const [main, notices, alerts] = [find("main"), find("#notices"), find("#alerts")];
const signOut = find("#sign-out");

/** @type {View | undefined} */
let view;
/** @type {Status | undefined} The daemon's last answer. */
let known;
/** The parts of the configuration that the view was built for. */
let builtFor = "";
let lastHeard = 0;
let signingIn = false;
let remembered = memory();

/**
 * @param {Status} status
 * @param {Site} site
 */
function open(status, site) {
  const { view: name, id } = address();
  const section = name === "camera" ? "cameras" : name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${section}` ? "page" : null;
  }
  if (name === "identity" && id) return identity(id);
  if (name === "camera") return camera(parameter("id"));
  if (name === "cameras") return cameras();
  if (name === "history") return history(status);
  if (name === "reports") return reports(status, site);
  return name === "search" ? search(status) : live(status, site);
}

/**
 * @param {string} tone
 * @param {string} text
 */
function showLink(tone, text) {
  const link = find("#link");
  link.className = `badge ${tone}`;
  show(link, text);
  signOut.hidden = !hasToken();
}

function startAfresh() {
  view = undefined;
  discardPictures();
  discardUndo();
  closeDialog();
  discardMemories();
  discardFollowing();
}

/** @param {string} [why] What was wrong with the last token. */
function signIn(why) {
  signingIn = true;
  useToken(null);
  startAfresh();
  const form = signInForm(why, (token) => {
    useToken(token);
    signingIn = false;
    refresh();
  });
  showLink("plain", "Signed out");
  show(notices);
  show(alerts);
  main.classList.remove("stale");
  main.replaceChildren(form);
  form.querySelector("input")?.focus();
}

/**
 * Drops what no longer holds. A restored store gives its track keys to other people.
 * @param {Status | undefined} before
 * @param {Status} status
 * @param {Site} site
 */
async function catchUp(before, status, { lines, areas, zones, tags, timezone }) {
  const names = status.cameras.map(({ id }) => id);
  const configured = JSON.stringify([names, lines, areas, zones, tags, timezone]);
  if (configured !== builtFor) {
    useNames(names);
    [view, builtFor] = [undefined, configured];
  }
  if (before && status.store !== before.store) startAfresh();
  if (before && erasures(status) !== erasures(before)) {
    discardPictures();
    await Promise.all([closeDialogIfErased(), discardUndoIfErased()]);
  }
}

/**
 * @param {Status} status
 * @param {string | undefined} refusal Why the view could not be brought up to date.
 */
function showState(status, refusal) {
  const { faults, reloads } = status;
  main.classList.remove("stale");
  show(find("#site"), status.site);
  if (faults.length > 0) showLink("warn", "Live, with faults");
  else showLink("good", "Live");
  show(
    notices,
    refusal ? notice("warn", "This view is out of date", refusal) : null,
    ...faults.slice(0, MOST_FAULTS).map((fault) => notice("bad", fault.component, fault.message)),
    faults.length > MOST_FAULTS && notice("bad", "More faults", "reidd status lists them all."),
    ...status.notices
      .toSorted((a, b) => Date.parse(b.since) - Date.parse(a.since))
      .slice(0, MOST_NOTICES)
      .map((one) => notice("warn", one.component, one.message)),
    reloads.error && notice("warn", "The last reload was rejected", reloads.error),
  );
}

/**
 * A daemon at fault may refuse a view its data, and the faults must still be shown.
 * @param {unknown} error
 */
function whyRefused(error) {
  if (error instanceof Refusal && error.status !== 401) return error.message;
  throw error;
}

async function update() {
  /** @type {[Status, Site]} */
  const [status, site] = await Promise.all([askStatus(), ask("site")]);
  if (signingIn) return;
  await catchUp(known, status, site);
  known = status;
  const isNew = !view?.root.isConnected;
  view ??= open(status, site);
  const current = view;
  const work = [watchFollowed(status, site)];
  if (isNew || !document.hidden) work.push(current.update(status, site));
  const refusal = await Promise.all(work).then(() => undefined, whyRefused);
  if (view !== current) return;
  if (isNew) {
    main.replaceChildren(current.root);
    if (lastHeard) main.focus({ preventScroll: true });
    scrollTo(0, remembered.scroll ?? 0);
    if (remembered.scroll === undefined) current.reveal?.();
  }
  lastHeard = Date.now();
  if (status.faults.length === 0) clearOutages();
  showState(status, refusal);
  const sightings = followingNotices();
  show(alerts, ...sightings, undoNotice());
  const unread = sightings.length > 0 ? `(${sightings.length}) ` : "";
  document.title = `${unread}${current.title} · ${status.site} · reidd`;
}

/** @param {unknown} error */
function fail(error) {
  if (signingIn) return;
  const refusal = error instanceof Refusal ? error : undefined;
  if (refusal?.status === 401 || (refusal?.status === 403 && hasToken())) {
    return signIn(hasToken() ? `Refused: ${refusal.message}.` : undefined);
  }
  const cause = refusal?.message ?? "Check that reidd is running (systemctl status reidd)";
  const age = lastHeard ? ` What you see is from ${clock(lastHeard)}.` : "";
  showLink("bad", "Disconnected");
  main.classList.add("stale");
  const text = h("span", {}, `${cause}. This page keeps trying.${age}`);
  show(notices);
  show(alerts, notice("bad", "No answer from reidd", text), ...followingNotices(), undoNotice());
}

// A view is drawn after the browser would scroll it, so this file does that.
window.history.scrollRestoration = "manual";
takeLinkedToken();
addEventListener("hashchange", () => {
  if (takeLinkedToken()) signingIn = false;
  remembered.scroll = scrollY;
  [view, remembered] = [undefined, memory()];
  closeDialog();
  refresh();
});
addEventListener("paste", (event) => view?.paste?.(event.clipboardData?.files));
signOut.addEventListener("click", () => signIn());
show(find("footer"), `Times are in ${zone()}, unless a view names another zone.`);
keepUpdating(async () => {
  if (!signingIn) await update().catch(fail);
});
