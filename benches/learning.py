#!/usr/bin/env python3
"""Measures the tables of docs/how-to/learning.md and docs/explanation/quality.md. It needs Pillow and SciPy."""

import argparse
import http.client
import json
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import streams
from accuracy import PROBABILITY_KINDS, table
from PIL import Image
from process import peak_megabytes
from reliability import FIFTHS, by_fifths
from scoring import Tally
from service import running
from sites import Kind, commonest, measure, replay, sightings, stream_kinds, video_kinds
from streams import SECOND, Site, tracks_in, write_manifest

TABLES = ["days", "sites", "calibration", "cost", "estimates", "faults", "halves"]
DAY = 24 * 3600 * SECOND
TRACKS_TO_NOTICE = 300
# Two-camera sites, each of so many people. The second camera is cut to upper bodies.
CAMERA_PAIRS = [("c1", "c2"), ("c3", "c5"), ("c6", "c3")]
PEOPLE_A_PAIR = 200
UPLOADS_A_SECOND = 120
FAULTS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "Red and blue swapped": lambda it: Image.merge("RGB", it.split()[::-1]),
    "Upper bodies": lambda it: it.crop((0, 0, it.width, it.height // 2)),
    "Upper bodies, stretched": lambda it: it.resize(it.size, box=(0, 0, it.width, it.height // 2)),
}


def on_day(site: Site, day: int) -> Site:
    return [replace(it, time=it.time + day * DAY, track=f"{day}-{it.track}") for it in site]


def percentile(values: list[float], rank: int) -> float:
    return statistics.quantiles(values, n=100)[rank - 1]


@dataclass(frozen=True)
class Bench:
    reidd: Path
    train: Site
    test: Site
    kinds: dict[str, Kind]
    work: Path

    def command(self, *options: str) -> list[str]:
        return [str(self.reidd), "replay", *options]

    def days(self) -> None:
        """The training stream on each of some days, and then the test stream, which is scored."""

        def row(label: str, days: int, *options: str) -> list[object]:
            site = [crop for day in range(days) for crop in on_day(self.train, day)]
            last = on_day(self.test, days)
            lines, events = replay(self.command(*options), site + last, {})
            tally = Tally()
            tally.add_site(
                sightings(last, {Path(it["path"]): it["identity"] for it in lines}, False)
            )
            changes = sum(event["type"] == "reidd.model.changed" for event in events)
            return [label, changes, tally.idf1(), tally.precision(), tally.recall()]

        days = {"first": 0, "second": 1, "sixth": 5}
        rows = [row("The second, with no learning", 1)]
        rows += [row(f"The {name}", before, "--learn") for name, before in days.items()]
        table(["Day", "Models accepted so far", "IDF1", "Pair precision", "Pair recall"], rows)

    def sites(self) -> None:
        def row(name: str) -> list[object]:
            results = (measure(self.command(*it), self.kinds[name]) for it in ([], ["--learn"]))
            return [f"`{name}`", *(it.final.idf1() for it in results)]

        table(["Site", "IDF1", "With `--learn`"], map(row, self.kinds))

    def calibration(self) -> None:
        found = measure(self.command("--learn"), self.kinds["busy"]).verdicts
        rows: list[list[object]] = [
            [f"`{kind}`", *by_fifths([verdict for verdict in found if verdict.kind == kind])]
            for kind in ("created", "matched", "reassigned")
        ]
        table(["Decisions", *FIFTHS], rows)

    def cost(self) -> None:
        """A daemon takes both streams, far faster than they happened. It expires no one, and has
        more tracks than a fit reads, so a week would cost it no more memory."""
        half = max(crop.time for crop in self.train) - streams.START + 600 * SECOND
        site = self.train + [
            replace(it, time=it.time + half, track=f"t{it.track}") for it in self.test
        ]
        shift = round(time.time() * SECOND) - site[-1].time
        ends = {track[-1] for track in tracks_in(site)}
        settings: dict[str, object] = {
            "learning": {"enabled": True},
            "gallery": {"retention": "24h", "max_age": "24h"},
            "cameras": [{"id": camera} for camera in sorted({crop.camera for crop in site})],
        }
        waits: defaultdict[bool, list[float]] = defaultdict(list)
        with running(self.reidd, self.work / "daemon", settings) as daemon:
            connection = http.client.HTTPConnection("127.0.0.1", daemon.port)
            threads, start = Path(f"/proc/{daemon.pid}/task"), time.monotonic()
            for number, crop in enumerate(site):
                time.sleep(max(0, start + number / UPLOADS_A_SECOND - time.monotonic()))
                query = (
                    f"track={crop.track}&time={crop.time + shift}&end={json.dumps(crop in ends)}"
                )
                fitting, body, sent = is_fitting(threads), crop.path.read_bytes(), time.monotonic()
                connection.request("POST", f"/v1/cameras/{crop.camera}/crops?{query}", body)
                reply = connection.getresponse()
                text = reply.read()
                if reply.status >= 300:
                    raise SystemExit(f"an upload was refused: {text.decode()}")
                waits[fitting].append(1000 * (time.monotonic() - sent))
            megabytes = peak_megabytes(daemon.pid)
        with sqlite3.connect(self.work / "daemon/state/reidd.db") as store:
            tracks = store.execute("SELECT count(*) FROM sketches").fetchone()[0]
            size = store.execute(
                "SELECT sum(pgsize) FROM dbstat WHERE name = 'sketches'"
            ).fetchone()[0]
        rows: list[list[object]] = [
            ["Peak memory", f"{megabytes:.0f} MB"],
            ["Kept for each track", f"{size / tracks / 1000:.1f} kB"],
            ["From upload to commit, 99th percentile", f"{percentile(waits[False], 99):.1f} ms"],
            ["The same while it fits", f"{percentile(waits[True], 99):.1f} ms"],
            ["The longest of all", f"{max(waits[False] + waits[True]):.0f} ms"],
        ]
        table(["Cost", "Measured"], rows)

    def report(self, site: Site, gallery: dict[str, str]) -> tuple[Any, list[dict[str, str]]]:
        """What a replay says of its quality, and its assignments."""
        manifest, config, out = (self.work / it for it in ("site.csv", "reidd.yaml", "out"))
        write_manifest(site, manifest)
        cameras = [{"id": camera} for camera in sorted({crop.camera for crop in site})]
        config.write_text(json.dumps({"state_dir": ".", "gallery": gallery, "cameras": cameras}))
        command = self.command(str(manifest), f"--config={config}", f"--out={out}", "--json")
        done = subprocess.run(command, check=True, capture_output=True, text=True)
        quality = json.loads(done.stdout)["quality"]
        quality["ever"] = done.stderr.count("WARN camera") - done.stderr.count("share a track id")
        return quality, streams.read_csv(out / "assignments.csv")

    def estimates(self) -> None:
        def row(name: str) -> list[object]:
            sums: defaultdict[str, float] = defaultdict(float)
            for site in self.kinds[name].build():
                quality, lines = self.report(site, self.kinds[name].gallery)
                found = sightings(site, {Path(it["path"]): it["identity"] for it in lines}, False)
                linked, wrong, missed = mistakes(found)
                figures = quality["site"]
                sums["notices"] += quality["ever"] + sum(
                    bool(it["notice"]) for it in quality["cameras"]
                )
                if figures["wrong_links"] is not None:
                    sums["linked"] += linked
                    sums["tracks"] += len(found)
                    sums["wrong"] += wrong
                    sums["missed"] += missed
                    sums["expected wrong"] += linked * figures["wrong_links"]
                    sums["expected missed"] += len(found) * figures["missed_links"]
            shares = [sums[it] / sums["linked"] for it in ("expected wrong", "wrong")]
            shares += [sums[it] / sums["tracks"] for it in ("expected missed", "missed")]
            return [f"`{name}`", *(f"{it:.1%}" for it in shares), int(sums["notices"])]

        header = [
            "Site",
            "Wrong links, expected",
            "True",
            "Missed links, expected",
            "True",
            "Notices",
        ]
        table(header, (row(name) for name in PROBABILITY_KINDS if name in self.kinds))

    def spoilt(self, site: Site, camera: str, fault: str) -> Site:
        site = list(site)
        for place, crop in enumerate(site):
            if crop.camera == camera:
                site[place] = replace(crop, path=self.work / f"{place}.jpg")
                FAULTS[fault](Image.open(crop.path)).save(site[place].path, quality=95)
        return site

    def halves(self) -> None:
        def scores(site: Site) -> list[float]:
            tally = measure(self.command(), Kind(lambda: [site])).final
            return [tally.recall(), tally.precision()]

        def row(pair: tuple[str, str]) -> list[object]:
            site = [crop for crop in self.test if crop.camera in pair]
            people = set(list(dict.fromkeys(crop.person for crop in site))[:PEOPLE_A_PAIR])
            site = [crop for crop in site if crop.person in people]
            cut = self.spoilt(site, pair[1], "Upper bodies")
            return [", ".join(pair), *scores(site), *scores(cut)]

        header = ["Cameras", "Pair recall, whole", "Precision", "Pair recall, cut", "Precision"]
        table(header, map(row, CAMERA_PAIRS))

    def faults(self) -> None:
        """Spoils one camera of the test stream at a time, and stops after 300 of its tracks."""
        cameras = sorted({crop.camera for crop in self.test})

        def named(fault: str, camera: str) -> str:
            theirs = tracks_in(crop for crop in self.test if crop.camera == camera)
            until = theirs[:TRACKS_TO_NOTICE][-1][0].time
            site = [crop for crop in self.test if crop.time < until]
            found = self.report(self.spoilt(site, camera, fault), {})[0]["cameras"]
            causes = {it["id"]: it["notice"]["cause"] for it in found if it["notice"]}
            own = f"`{causes.pop(camera)}`" if camera in causes else "none"
            return own + "".join(f", and {other}" for other in causes)

        table(
            ["Fault", *cameras], ([it, *(named(it, camera) for camera in cameras)] for it in FAULTS)
        )


def is_fitting(threads: Path) -> bool:
    try:
        return any((it / "comm").read_text() == "learning\n" for it in threads.iterdir())
    except OSError:
        # A thread ended meanwhile.
        return False


def mistakes(found: list[tuple[str, str]]) -> tuple[int, int, int]:
    """Of tracks, each a person and an identity: those linked, those of them whose identity is
    mostly someone else, and those whose person is most of another identity."""
    members: defaultdict[str, list[str]] = defaultdict(list)
    for person, identity in found:
        members[identity].append(person)
    owners = {identity: commonest(people) for identity, people in members.items()}
    owned = Counter(owners.values())
    linked = wrong = missed = 0
    for person, identity in found:
        others = Counter(members[identity]) - Counter([person])
        linked += bool(others)
        wrong += bool(others) and others[person] < max(others.values())
        missed += owned[person] > (owners[identity] == person)
    return linked, wrong, missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="as for accuracy.py")
    parser.add_argument("test", type=Path)
    parser.add_argument("--video", type=Path, nargs=2, metavar=("SEQUENCES", "BOXES"))
    parser.add_argument("--reidd", type=Path, default=Path("target/release/reidd"))
    parser.add_argument("--only", choices=TABLES, action="append", help="may be repeated")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        train, test = streams.read(args.train), streams.read(args.test)
        kinds = stream_kinds(test)
        if args.video:
            sequences, boxes = args.video
            kinds |= video_kinds(sequences, boxes, Path(folder))
        bench = Bench(args.reidd.resolve(), train, test, kinds, Path(folder))
        for name in args.only or TABLES:
            getattr(bench, name)()


if __name__ == "__main__":
    main()
