"""The cost of `reidd replay`: of a whole stream, and with a gallery of a given size."""

import csv
import json
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from process import children_cpu_seconds, cpu_seconds, peak_megabytes

CAMERAS = 16
RETENTION_SECONDS = 1800
EPOCH = 1_700_000_000
# The timed tracks lie between two runs of this many more, which keep the pipeline in step.
LEAD_TRACKS = 700
TIMED_TRACKS = 3000
TRACK_CROPS = 3


@dataclass(frozen=True)
class Steady:
    rate: float
    live: int
    megabytes: float


def whole(reidd: Path, stream: Path, work: Path) -> float:
    """Crops for each second of processor time, from start-up to exit."""
    with tempfile.TemporaryDirectory(dir=work) as out:
        before = children_cpu_seconds()
        command = [str(reidd), "replay", str(stream), "--out", out, "--json"]
        report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        return float(report["crops"]) / (children_cpu_seconds() - before)


def read_tracks(stream: Path) -> list[list[Path]]:
    """The crops of a manifest by track, or of a Market-1501 folder by person and sequence."""
    tracks: dict[object, list[Path]] = {}
    if stream.is_dir():
        for path in sorted(stream.glob("[0-9]*.jpg")):
            tracks.setdefault(tuple(path.name.split("_")[:2]), []).append(path)
    else:
        with stream.open(newline="", encoding="utf-8-sig") as file:
            for row in csv.DictReader(file):
                key = (row["camera"], row.get("track") or row["path"])
                tracks.setdefault(key, []).append(stream.parent / row["path"])
    if not tracks:
        raise SystemExit(f"{stream} has no crops: name a manifest or a Market-1501 folder")
    return list(tracks.values())


def write_site(tracks: list[list[Path]], identities: int, folder: Path) -> None:
    """A site where strangers arrive just fast enough to keep this many identities live.

    The pictures recur, so linking is turned off. Every candidate is still weighed.
    """
    dice = random.Random(1)
    with (folder / "manifest.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["path", "camera", "time", "track"])
        for number in range(-identities - LEAD_TRACKS, TIMED_TRACKS + LEAD_TRACKS):
            crops, camera = dice.choice(tracks), dice.randrange(CAMERAS)
            start = EPOCH + number * RETENTION_SECONDS / identities
            for i in range(1 if number < -LEAD_TRACKS else TRACK_CROPS):
                seen = f"{start + 0.2 * i:.3f}"
                rows.writerow([crops[i % len(crops)], f"c{camera}", seen, f"t{number}"])
    config = {
        "state_dir": "state",
        "cameras": [{"id": f"c{camera}"} for camera in range(CAMERAS)],
        "gallery": {"retention": f"{RETENTION_SECONDS}s", "max_identities": identities},
        "matching": {"min_probability": 1},
    }
    (folder / "reidd.yaml").write_text(json.dumps(config))


def follow(events: Path, process: subprocess.Popen[bytes]) -> Iterator[bytes]:
    """The event log's whole lines, in runs, for as long as the process lives."""
    offsets: dict[Path, int] = {}
    while process.poll() is None:
        for segment in sorted(events.glob("*.jsonl")):
            with segment.open("rb") as file:
                file.seek(offsets.setdefault(segment, 0))
                text = file.read()
            text = text[: text.rfind(b"\n") + 1]
            offsets[segment] += len(text)
            yield text
        time.sleep(0.005)


def steady(reidd: Path, tracks: list[list[Path]], identities: int, work: Path) -> Steady:
    """Fills the gallery, then reads the process's clock as the event log passes the timed tracks."""
    with tempfile.TemporaryDirectory(dir=work) as name:
        folder = Path(name)
        write_site(tracks, identities, folder)
        command = [str(reidd), "replay", "manifest.csv", "--config=reidd.yaml", "--out=out"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=subprocess.PIPE) as process:
            live, newest = 0, -1
            first: tuple[int, float] | None = None
            for text in follow(folder / "out" / "events", process):
                now = cpu_seconds(process.pid)
                live += text.count(b"identity.created") - text.count(b"identity.expired")
                live -= text.count(b"identity.merged")
                newest = max([newest, *map(int, re.findall(rb'"track":"t(\d+)"', text))])
                if first is None and newest >= 0:
                    first = (newest, now)
                elif first and newest >= TIMED_TRACKS:
                    rate = TRACK_CROPS * (newest - first[0]) / (now - first[1])
                    result = Steady(rate, live, peak_megabytes(process.pid))
                    process.kill()
                    return result
            raise SystemExit(f"the replay ended early:\n{process.communicate()[1].decode()}")
