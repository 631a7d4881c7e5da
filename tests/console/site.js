// A daemon in a temporary folder, and simulated crops to send it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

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

/** The crops of 40 s on a floor that `lobby-east` and `lobby-west` both see, ending a minute ago. */
export function sharedFloor() {
  const folder = mkdtempSync(join(root, "floor-"));
  const plan = "--scenario overlap --cameras 2 --people 10 --duration 40s".split(" ");
  const start = ["--start", ago(120).time];
  execFileSync(binary, ["simulate", ...plan, ...start, "--out", folder], { stdio: "ignore" });
  const lines = readFileSync(join(folder, "manifest.csv"), "utf8").trim().split("\n");
  return lines.slice(1).map((line) => {
    const [path = "", camera = "", time = "", track = ""] = line.split(",");
    const query = { time, track, position: line.split('"')[1] ?? "", end: "false" };
    return { camera, file: join(folder, path), query };
  });
}

/** Replays two seconds of PETS 2009 with `--keep`, and gives the result's folder. */
export function keptReplay() {
  const cwd = mkdtempSync(join(root, "replay-"));
  const frames = `${process.env.REIDD_PETS_FRAMES}/%06d.jpg`;
  const encoding = "-t 2 -preset ultrafast -pix_fmt yuv420p gate.mp4".split(" ");
  execFileSync("ffmpeg", ["-v", "error", "-r", "10", "-i", frames, ...encoding], { cwd });
  const detector = `--detector=${process.env.REIDD_DATA}/networks/yolox-nano.onnx`;
  const words = ["replay", "gate.mp4", detector, "--keep", "--out=result"];
  execFileSync(binary, words, { cwd, stdio: "pipe" });
  return join(cwd, "result");
}

export const NOT_A_PICTURE = fileURLToPath(import.meta.url);

/** @param {number} seconds */
export const ago = (seconds) => ({ time: String(Date.now() - seconds * 1000) });

/** @param {number} days After today, in UTC. */
export const dayOf = (days) =>
  new Date(Date.now() + days * 86400 * 1000).toISOString().slice(0, 10);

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
    await this.#launch(["run", "--config", file], { READ: TOKENS.read, ADMIN: TOKENS.admin });
  }

  /** @param {string} folder The result of a kept replay. */
  open(folder) {
    return this.#launch(["open", folder, "--port=0"], process.env);
  }

  /**
   * @param {string[]} words
   * @param {NodeJS.ProcessEnv} env
   */
  async #launch(words, env) {
    const daemon = spawn(binary, words, { env });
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
   * Calls the API as an administrator.
   * @param {string} method
   * @param {string} path
   * @param {BodyInit} [body]
   */
  call(method, path, body) {
    const headers = { Authorization: `Bearer ${TOKENS.admin}` };
    return fetch(`${this.url}/v1/${path}`, { method, headers, body });
  }

  localToken() {
    const words = ["console", "--token", "--config", "reidd.yaml"];
    return execFileSync(binary, words, { cwd: this.#folder, encoding: "utf8" }).trim();
  }

  async backUp() {
    const backup = await (await this.call("GET", "backup")).arrayBuffer();
    writeFileSync(join(this.#folder, "backup"), Buffer.from(backup));
  }

  /** Goes back to the backup, and starts again. */
  async restore() {
    await this.stop();
    rmSync(join(this.#folder, "s"), { recursive: true });
    execFileSync(binary, ["restore", "backup", "--config", "reidd.yaml"], { cwd: this.#folder });
    await this.start();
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
    const path = `cameras/${encodeURIComponent(camera)}/crops?${search}`;
    const reply = await this.call("POST", path, readFileSync(file));
    return (await reply.json()).identity;
  }
}
