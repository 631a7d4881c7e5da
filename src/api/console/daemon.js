// Calling the daemon. Addresses are relative, so the console also works below a proxy's prefix.

const TOKEN = "reidd-token";
const PATIENCE_MILLIS = 15 * 1000;

/** A reply that is not a success. Its message is the daemon's own. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/**
 * Keeps a token until the tab closes, or forgets it.
 * @param {string | null} token
 */
export function useToken(token) {
  if (token === null) sessionStorage.removeItem(TOKEN);
  else sessionStorage.setItem(TOKEN, token);
}

/**
 * @typedef {Omit<RequestInit, "headers"> & {accept?: string, patience?: number}} Options
 * @typedef {Record<string, string | string[] | number | null | undefined>} Query
 */

/**
 * @param {string} path
 * @param {Query} query
 * @param {Options} options
 */
export async function call(path, query = {}, options = {}) {
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value) search.append(name, String(value));
  }
  const headers = new Headers({ Accept: options.accept ?? "application/json" });
  if (hasToken()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(TOKEN)}`);
  if (typeof options.body === "string") headers.set("Content-Type", "application/json");
  const timeout = AbortSignal.timeout(options.patience ?? PATIENCE_MILLIS);
  const signal = options.signal ? AbortSignal.any([options.signal, timeout]) : timeout;
  const reply = await fetch(`v1/${path}?${search}`, { ...options, signal, headers });
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({ detail: `HTTP ${reply.status}` }));
  throw new Refusal(reply.status, problem.detail);
}

/**
 * @param {string} path
 * @param {Query} [query]
 * @param {Options} [options]
 */
export const ask = async (path, query, options) => (await call(path, query, options)).json();

/**
 * @param {string} path
 * @param {object} body
 */
export const post = (path, body) => ask(path, {}, { method: "POST", body: JSON.stringify(body) });

/**
 * Like `ask`, but gives nothing for what is not there.
 * @param {string} path
 */
export const lookUp = (path) =>
  ask(path).catch((error) => {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
  });

/**
 * Saves a reply as a file. A plain link could not send the token.
 * @param {string} name
 * @param {string} path
 * @param {Query} [query]
 * @param {Options} [options]
 */
export async function download(name, path, query, options) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await call(path, query, options)).blob());
  link.download = name;
  link.click();
  // A browser may not have read it yet.
  setTimeout(() => URL.revokeObjectURL(link.href), 60 * 1000);
}

/**
 * A mark that changes whenever someone may have been erased.
 * @param {import("./types.js").Status} status
 */
export const erasures = ({ started, events }) => `${started} ${events["reidd.identity.erased"]}`;

/** @param {unknown} error */
export function explain(error) {
  if (error instanceof Refusal) return error.message;
  if (error instanceof DOMException && error.name === "TimeoutError") {
    return "That took too long. The network may be slow, or reidd busy.";
  }
  return "reidd did not answer. Check that it is running.";
}
