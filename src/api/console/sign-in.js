// The form that asks for a token, and the link that brings one.

import { useToken } from "./daemon.js";
import { h } from "./dom.js";
import { field, note } from "./parts.js";

/**
 * @param {string | undefined} why What was wrong with the last token.
 * @param {(token: string) => void} take
 */
export function signInForm(why, take) {
  const token = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  const form = h(
    "form",
    { class: "panel sign-in" },
    h("h2", {}, "Sign in"),
    field("Token", token),
    h("p", { class: "failure", role: "alert" }, why),
    h("button", { type: "submit" }, "Sign in"),
    note(
      "Open the link that “sudo reidd console” prints on reidd’s host. If the site has " +
        "access.tokens, use a read, operate or admin token. It is kept until this tab closes.",
    ),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    take(token.value.trim());
  });
  return form;
}

/** Takes the token from a link of `reidd console`, and removes it from the address. */
export function takeLinkedToken() {
  const [, token] = location.hash.match(/^#token=(\w+)$/) ?? [];
  if (!token) return false;
  useToken(token);
  history.replaceState(history.state, "", "#/");
  return true;
}
