// The console's loop: pick the view for the address, and keep it up to date. The daemon is the
// authority on identities, so events are not folded here; they only say when to ask again.

/** @import {Status, View} from "./types.js" */
import { cameras } from "./cameras.js";
import { ask, hasToken, listen, Refusal, useToken } from "./daemon.js";
import { h, show } from "./dom.js";
import { history } from "./history.js";
import { identity } from "./identity.js";
import { live } from "./live.js";
import { field, note } from "./parts.js";
import { search } from "./search.js";
import { discardPictures } from "./thumbnail.js";
import { clock } from "./words.js";

/** The least and the most time between two refreshes. */
const [SOONEST_MILLIS, LATEST_MILLIS] = [500, 2500];

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const [main, notices, signOut] = [find("main"), find("#notices"), find("#sign-out")];

/** @type {View | undefined} */
let view;
/** @type {AbortController | undefined} Ends the event stream, while there is one. */
let stream;
/** @type {number | undefined} When the daemon last answered. */
let lastHeard;
let signingIn = false;
let [asked, news] = [false, false];
let wake = () => {};

/** Refreshes at once, because the user did something. */
function refresh() {
  asked = true;
  wake();
}

/** @param {Status} status */
function open(status) {
  const [, name = "", id = ""] = location.hash.split("/");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${name}` ? "page" : null;
  }
  if (name === "identity" && id) return identity(id);
  if (name === "history") return history(status, refresh);
  if (name === "cameras") return cameras();
  return name === "search" ? search(status) : live(status, refresh);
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

/** @type {(tone: string, title: string, text: string) => HTMLElement} */
const notice = (tone, title, text) => h("p", { class: `notice ${tone}` }, h("b", {}, title), text);

/** @param {string} [why] What was wrong with the last token. */
function signIn(why) {
  [view, signingIn] = [undefined, true];
  stream?.abort();
  useToken(null);
  discardPictures();
  const token = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const form = h(
    "form",
    { class: "panel sign-in" },
    h("h2", {}, "Sign in"),
    field("Token", token),
    h("p", { class: "failure", role: "alert" }, why),
    h("button", { type: "submit" }, "Sign in"),
    note("Use a read or admin token from access.tokens. It is kept until this tab closes."),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    useToken(token.value.trim());
    signingIn = false;
    refresh();
  });
  showLink("plain", "Signed out");
  show(notices);
  main.classList.remove("stale");
  main.replaceChildren(form);
  token.focus();
}

/** @param {Status} status */
function follow(status) {
  stream = new AbortController();
  const heard = () => {
    news = true;
  };
  // The next refresh opens a stream that has ended, and says if the daemon is gone.
  const ended = () => {
    stream = undefined;
  };
  listen(status.last_event, stream.signal, heard).then(ended, ended);
}

async function update() {
  /** @type {Status} */
  const status = await ask("status");
  if (signingIn) return;
  view ??= open(status);
  const current = view;
  // A daemon at fault may refuse the view its data, and the faults must still be shown.
  const refusal = await current.update(status).catch((error) => {
    if (error instanceof Refusal && error.status !== 401) return error.message;
    throw error;
  });
  if (view !== current) return;
  if (!current.root.isConnected) {
    main.replaceChildren(current.root);
    document.title = `${current.title} · ${status.site} · reidd`;
    if (lastHeard) main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  if (!stream) follow(status);
  lastHeard = Date.now();
  main.classList.remove("stale");
  show(find("#site"), status.site);
  if (status.faults.length > 0) showLink("warn", "Live, with faults");
  else showLink("good", "Live");
  const { error } = status.reloads;
  show(
    notices,
    refusal ? notice("warn", "This view is out of date", refusal) : null,
    ...status.faults.slice(0, 5).map((fault) => notice("bad", fault.component, fault.message)),
    status.faults.length > 5 && notice("bad", "More faults", "reidd status lists them all."),
    ...status.notices.slice(0, 3).map((one) => notice("warn", one.component, one.message)),
    error && notice("warn", "The last reload was rejected", error),
  );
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
  show(notices, notice("bad", "No answer from reidd", `${cause}. This page keeps trying.${age}`));
}

/** @param {number} millis */
const rest = (millis) =>
  new Promise((done) => {
    wake = () => done(undefined);
    setTimeout(done, asked ? 0 : millis);
  });

addEventListener("hashchange", () => {
  view = undefined;
  refresh();
});
addEventListener("paste", (event) => view?.paste?.(event.clipboardData?.files));
// A hidden tab gives up its stream, since a browser allows few connections to one host.
document.addEventListener("visibilitychange", () =>
  document.hidden ? stream?.abort() : refresh(),
);
signOut.addEventListener("click", () => signIn());

for (;;) {
  [asked, news] = [false, false];
  if (!signingIn && !(document.hidden && view)) await update().catch(fail);
  for (let waited = 0; waited < LATEST_MILLIS && !asked; waited += SOONEST_MILLIS) {
    await rest(SOONEST_MILLIS);
    if (news) break;
  }
}
