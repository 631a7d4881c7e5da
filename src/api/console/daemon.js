// Calling the daemon. Addresses are relative, so the console also works below a proxy's prefix.

const TOKEN = "reidd-token";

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
 * @typedef {Omit<RequestInit, "headers"> & {accept?: string}} Options
 * @typedef {Record<string, string | number | null | undefined>} Query
 */

/**
 * @param {string} path
 * @param {Query} query
 * @param {Options} options
 */
export async function call(path, query = {}, options = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const headers = new Headers({ Accept: options.accept ?? "application/json" });
  if (hasToken()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(TOKEN)}`);
  const signal = AbortSignal.timeout(15000);
  const reply = await fetch(`v1/${path}?${search}`, { signal, ...options, headers });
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
 * Calls `heard` whenever events come, until the stream ends. EventSource cannot send a token.
 * @param {string} after
 * @param {AbortSignal} signal
 * @param {() => void} heard
 */
export async function listen(after, signal, heard) {
  const reply = await call("events", { after }, { accept: "text/event-stream", signal });
  const reader = reply.body?.getReader();
  while (reader && !(await reader.read()).done) heard();
}

/** @param {unknown} error */
export const explain = (error) =>
  error instanceof Refusal ? error.message : "reidd did not answer. Check that it is running.";
