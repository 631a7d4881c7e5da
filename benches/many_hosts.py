#!/usr/bin/env python3
"""Runs a labelled stream on one host, and then split by camera over two edges and a hub.

usage: benches/many_hosts.py MANIFEST.csv [--binary target/release/reidd]

Prints one JSON object: the IDF1 of each, the hub's rate, and the bytes that an observation takes
in the broker. Exits with 1 if the hub is more than one point behind. The manifest needs `track`
and `person`. Needs Linux, nats-server, numpy and scipy.
"""

import argparse
import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment  # type: ignore[import-untyped, unused-ignore]

Track = tuple[str, str]
Row = dict[str, str]
DECISIONS = {f"reidd.identity.{kind}" for kind in ("created", "matched", "reassigned")}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def get(port: int, path: str) -> Any:
    with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}") as reply:
        return json.load(reply)


def wait_until(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 1800
    while time.monotonic() < deadline:
        with suppress(OSError):
            if holds():
                return
        time.sleep(0.05)
    sys.exit(f"gave up waiting for {what}")


@contextmanager
def running(*command: str | Path) -> Iterator[int]:
    environment = os.environ | {"REIDD_LOG": "error"}
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def crops_taken(port: int) -> int:
    cameras = get(port, "/v1/status")["cameras"]
    return sum(it["accepted"] + sum(it["refused"].values()) for it in cameras)


def idf1(events: Path, people: dict[Track, str]) -> float:
    """The share of tracks that are right under the best pairing of people and identities."""
    given: dict[Track, str] = {}
    successors: dict[str, str] = {}
    for segment in sorted(events.glob("*.jsonl")):
        for event in map(json.loads, segment.read_text().splitlines()):
            if event["type"] in DECISIONS:
                given[event["data"]["camera"], event["data"]["track"]] = event["subject"]
            elif event["type"] == "reidd.identity.merged":
                successors[event["data"]["from"]] = event["subject"]

    def identity(track: Track) -> str:
        found = given.get(track, str(track))
        while found in successors:
            found = successors[found]
        return found

    pairs = Counter((person, identity(track)) for track, person in people.items())
    rows, columns = (np.unique(side, return_inverse=True)[1] for side in zip(*pairs))
    shared = np.zeros((rows.max() + 1, columns.max() + 1))
    shared[rows, columns] = list(pairs.values())
    return float(100 * shared[linear_sum_assignment(-shared)].sum() / len(people))


def lay_out_folders(rows: list[Row], source: Path, crops: Path) -> None:
    for number, row in enumerate(rows):
        try:
            seconds = float(row["time"])
        except ValueError:
            seconds = datetime.fromisoformat(row["time"]).timestamp()
        folder = crops / row["camera"] / row["track"]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / row["path"], folder / f"{seconds:.3f}_{number}.jpg")


def run_many(binary: Path, rows: list[Row], work: Path) -> dict[str, float]:
    nats, monitor, hub_port = free_port(), free_port(), free_port()
    cameras = sorted({row["camera"] for row in rows})

    def host(name: str, port: int, **keys: Any) -> list[str | Path]:
        brokers = [{"id": "bus", "url": f"nats://127.0.0.1:{nats}"}]
        keys |= {"state_dir": name, "listen": f"127.0.0.1:{port}", "brokers": brokers}
        (work / f"{name}.yaml").write_text(json.dumps(keys))
        return [binary, "run", "--config", work / f"{name}.yaml"]

    def feed(camera: str) -> dict[str, Any]:
        pattern = "{track}/{time}_{frame}.jpg"
        folder = {"path": f"crops/{camera}", "pattern": pattern, "start": "backlog"}
        return {"id": camera, "folder": folder}

    hub = host("hub", hub_port, hub={}, cameras=[{"id": camera} for camera in cameras])
    ports = [free_port(), free_port()]
    first, second = (
        host(f"edge{half}", port, edge={}, cameras=list(map(feed, cameras[half::2])))
        for half, port in enumerate(ports)
    )
    program = shutil.which("nats-server") or "/usr/sbin/nats-server"
    listen = f"--addr 127.0.0.1 --port {nats} --http_port {monitor}".split()
    with running(program, "-js", "-sd", work, "-l", work / "nats.log", *listen) as server:
        wait_until("the server", lambda: get(monitor, "/jsz")["streams"] == 0)
        with running(*hub):
            wait_until("the hub's stream", lambda: get(monitor, "/jsz")["streams"] == 1)
        # The hub is stopped meanwhile, so that it is then timed alone.
        with running(*first), running(*second):
            wait_until("the edges", lambda: sum(map(crops_taken, ports)) == len(rows))
        stored = get(monitor, "/jsz")["bytes"]
        server_before = cpu_seconds(server)
        with running(*hub) as pid:
            wait_until("the first observation", lambda: crops_taken(hub_port) > 0)
            start, taken = time.monotonic(), crops_taken(hub_port)
            wait_until("most observations", lambda: crops_taken(hub_port) > 0.9 * len(rows))
            rate = (crops_taken(hub_port) - taken) / (time.monotonic() - start)
            wait_until("every observation", lambda: crops_taken(hub_port) == len(rows))
            wait_until("the reviews", lambda: get(hub_port, "/v1/status")["identities"] == 0)
            return {
                "hub_observations_per_second": round(rate),
                "hub_observations_per_cpu_second": round(len(rows) / cpu_seconds(pid)),
                "server_cpu_seconds_delivering": round(cpu_seconds(server) - server_before, 2),
                "bytes_per_observation": round(stored / len(rows)),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, help="recorded over 30 minutes ago")
    parser.add_argument("--binary", type=Path, default="target/release/reidd")
    args = parser.parse_args()
    with args.manifest.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    people = {(row["camera"], row["track"]): row["person"] for row in rows}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        replay = [args.binary, "replay", args.manifest, "--out", work / "single"]
        subprocess.run(replay, check=True, stdout=subprocess.DEVNULL)
        lay_out_folders(rows, args.manifest.parent, work / "crops")
        costs = run_many(args.binary, rows, work)
        single, many = (idf1(work / name / "events", people) for name in ("single", "hub"))
    scores = {"single_host_idf1": round(single, 2), "two_edges_idf1": round(many, 2)}
    print(json.dumps({"observations": len(rows)} | scores | costs, indent=2))
    sys.exit(many < single - 1)


if __name__ == "__main__":
    main()
