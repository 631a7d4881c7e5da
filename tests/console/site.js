// A daemon in a temporary folder, simulated crops to send it, and a browser to watch it in.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const binary = process.env.REIDD ?? assert.fail("set REIDD to the binary");
const root = mkdtempSync(join(tmpdir(), "reidd-console-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

export const TOKENS = { read: "the-secret-for-read", admin: "the-secret-for-admin" };

execFileSync(binary, ["simulate", "--people", "4", "--out", root], { stdio: "ignore" });
const rows = readFileSync(join(root, "manifest.csv"), "utf8").split("\n");

/**
 * The file of a person's nth crop. People count from 1.
 * @param {number} person
 */
export function cropOf(person, nth = 0) {
  const row = rows.filter((row) => row.endsWith(`,${person}`))[nth];
  return join(root, row?.split(",")[0] ?? assert.fail("no such crop"));
}

export function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
  assert(executablePath, "chromium is not on PATH");
  // Playwright itself turns off background networking, component updates and sync.
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export class Site {
  #folder = mkdtempSync(join(root, "site-"));
  #settings;
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #daemon;
  url = "http://127.0.0.1:0";

  /** @param {object} settings */
  constructor(settings) {
    this.#settings = settings;
  }

  /** Starts the daemon, on the same port as the last time. */
  async start() {
    const file = join(this.#folder, "reidd.yaml");
    const listen = new URL(this.url).host;
    writeFileSync(file, JSON.stringify({ state_dir: "s", workers: 1, listen, ...this.#settings }));
    const env = { READ: TOKENS.read, ADMIN: TOKENS.admin };
    const daemon = spawn(binary, ["run", "--config", file], { env });
    this.#daemon = daemon;
    let said = "";
    for await (const line of createInterface(daemon.stderr)) {
      said += line;
      const [, url] = line.split("listening on ");
      if (!url) continue;
      this.url = url;
      daemon.stderr.resume();
      return;
    }
    assert.fail(said);
  }

  async stop() {
    if (this.#daemon?.kill()) await once(this.#daemon, "exit");
  }

  /**
   * Sends a whole track of one picture, and gives its identity.
   * @param {string} camera
   * @param {string} file
   * @param {Record<string, string>} query
   * @returns {Promise<string>}
   */
  async show(camera, file, query = {}) {
    const search = new URLSearchParams({ track: "1", end: "true", ...query });
    const address = `${this.url}/v1/cameras/${encodeURIComponent(camera)}/crops?${search}`;
    const headers = { Authorization: `Bearer ${TOKENS.admin}` };
    const reply = await fetch(address, { method: "POST", headers, body: readFileSync(file) });
    return (await reply.json()).identity;
  }
}
