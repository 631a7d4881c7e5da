"""The kinds of site, and what reidd makes of each."""

import argparse
import json
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import pair_sites
import stream_sites
import video_sites
import view_sites
from reliability import Verdict, verdicts
from scoring import Tally
from stream_sites import HOME, OFFICE, days, snapshots
from streams import Site, read_csv, tracks_in, write_manifest
from video_sites import PETS, STREET

# As in config/reidd.home.yaml.
ALL_DAY = {"retention": "24h", "max_age": "24h"}
# A set with no times is laid out in so many ways.
LAYOUTS = 5


@dataclass(frozen=True)
class Kind:
    build: Callable[[], list[Site]]
    gallery: dict[str, str] = field(default_factory=dict)
    # A tracker's track may hold two people, so in video each crop counts.
    by_crop: bool = False


@dataclass
class Result:
    """Of all the sites of one kind."""

    first: Tally = field(default_factory=Tally)
    final: Tally = field(default_factory=Tally)
    # There are none for video, where some tracks show no one.
    verdicts: list[Verdict] = field(default_factory=list)


def stream_kinds(stream: Site) -> dict[str, Kind]:
    return {
        "busy": Kind(lambda: [stream]),
        "busy-snapshots": Kind(lambda: [snapshots(stream)]),
        "quiet": Kind(lambda: stream_sites.quiet(stream)),
        "office": Kind(lambda: days(stream, OFFICE), ALL_DAY),
        "home": Kind(lambda: days(stream, HOME), ALL_DAY),
        "home-snapshots": Kind(lambda: list(map(snapshots, days(stream, HOME))), ALL_DAY),
    }


def video_kinds(sequences: Path, boxes: Path, work: Path) -> dict[str, Kind]:
    def kind(view: Callable[..., Site], video: video_sites.Video, name: str) -> Kind:
        crops = work / f"{name}-{view.__name__}"
        built = cache(lambda: [view(video, sequences, boxes / f"{name}.csv", crops)])
        return Kind(built, by_crop=True)

    return {
        "pets-marked": kind(video_sites.whole, PETS, "pets09-marked"),
        "pets-tracked": kind(video_sites.whole, PETS, "pets09-tracked"),
        "pets-halves": kind(video_sites.halves, PETS, "pets09-tracked"),
        "street": kind(video_sites.whole, STREET, "mot16-09-tracked"),
    }


def view_kinds(views: Path, stream: Site, work: Path) -> dict[str, Kind]:
    terrace = cache(lambda: view_sites.terrace(views, work / "terrace"))
    clothes = view_sites.wardrobes(stream)

    def filmed(change: Callable[..., Site], *arguments: object) -> Kind:
        return Kind(lambda: [change(terrace(), *arguments)], by_crop=True)

    def dressed(name: str, frames_a_second: int, worn: list[list[Path]]) -> Kind:
        boxes, crops = views / f"{name}-marked.csv", work / f"{name}-dressed"
        built = cache(lambda: [view_sites.dressed(boxes, frames_a_second, worn, crops)])
        return Kind(built, by_crop=True)

    return {
        "terrace": filmed(list),
        "terrace-late": filmed(view_sites.with_clock_ahead, "c1", -1.5),
        "terrace-knocked": filmed(view_sites.knocked, "c1", 60, 60, 20),
        "terrace-no-positions": filmed(view_sites.without_positions),
        "terrace-apart": filmed(view_sites.with_clock_ahead, "c1", 150),
        "wildtrack": dressed("wildtrack", 2, clothes),
        "uniforms": dressed("terrace", 25, clothes[:1] * len(clothes)),
        "corridor": dressed("mct", 20, clothes),
    }


def pair_kinds(prid: Path, cuhk01: Path) -> dict[str, Kind]:
    def kind(passes: pair_sites.Passes) -> Kind:
        return Kind(lambda: [pair_sites.hour_of(passes, seed) for seed in range(LAYOUTS)])

    return {
        "prid": kind(pair_sites.prid(prid, paired=True)),
        "cuhk01": kind(pair_sites.cuhk01(cuhk01)),
        "strangers": kind(pair_sites.prid(prid, paired=False)),
    }


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--video",
        type=Path,
        nargs=2,
        metavar=("SEQUENCES", "BOXES"),
        help="adds the video sites: a folder with PETS09-S2L1 and MOT16-09, and one with "
        "pets09-marked.csv, pets09-tracked.csv and mot16-09-tracked.csv",
    )
    parser.add_argument(
        "--views",
        type=Path,
        help="adds the sites of several cameras with positions: a folder with terrace-c0.mp4, "
        "terrace-c1.mp4, terrace-tracked.csv, and terrace-, wildtrack- and mct-marked.csv",
    )
    parser.add_argument(
        "--pairs",
        type=Path,
        nargs=2,
        metavar=("PRID", "CUHK01"),
        help="adds the sites that people pass once: a folder of PRID 2011's single shots, named "
        "as 0001_a.png, and CUHK01's folder campus",
    )


def all_kinds(stream: Site, options: argparse.Namespace, work: Path) -> dict[str, Kind]:
    """Those that the options of `add_data_options` give the data for."""
    kinds = stream_kinds(stream)
    if options.video:
        kinds |= video_kinds(options.video[0], options.video[1], work)
    if options.views:
        kinds |= view_kinds(options.views, stream, work)
    if options.pairs:
        kinds |= pair_kinds(*options.pairs)
    return kinds


def commonest(values: Iterable[str]) -> str:
    return Counter(values).most_common(1)[0][0]


@contextmanager
def replayed(command: list[str], site: Site, gallery: dict[str, str]) -> Iterator[Path]:
    """The folder of results. `command` is `reidd replay` and its options."""
    with tempfile.TemporaryDirectory() as name:
        manifest, config, out = (Path(name, it) for it in ("site.csv", "reidd.yaml", "out"))
        write_manifest(site, manifest)
        cameras = [{"id": camera} for camera in sorted({crop.camera for crop in site})]
        config.write_text(
            json.dumps({"state_dir": "state", "gallery": gallery, "cameras": cameras})
        )
        paths = [str(manifest), f"--config={config}", f"--out={out}"]
        done = subprocess.run(command + paths, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"reidd replay failed:\n{done.stderr}")
        yield out


def replay(
    command: list[str], site: Site, gallery: dict[str, str]
) -> tuple[list[dict[str, str]], list[Any]]:
    """The lines of assignments.csv, and the events."""
    with replayed(command, site, gallery) as out:
        assignments = read_csv(out / "assignments.csv")
        if "track_key" not in assignments[0]:
            raise SystemExit(f"{command[0]} is too old: its assignments.csv has no track_key")
        logs = (path.read_text(encoding="utf-8") for path in sorted(out.glob("events/*.jsonl")))
        return assignments, [json.loads(line) for log in logs for line in log.splitlines()]


def first_decisions(events: list[Any]) -> dict[str, str]:
    """By `track_key`."""
    firsts: dict[str, str] = {}
    for event in events:
        if event["type"] in ("reidd.identity.created", "reidd.identity.matched"):
            firsts.setdefault(event["data"]["track_key"], event["subject"])
    return firsts


def sightings(site: Site, identities: dict[Path, str], by_crop: bool) -> list[tuple[str, str]]:
    """The person and identity of each labelled crop, or of each track by most of its crops."""
    found = []
    for number, track in enumerate(tracks_in(crop for crop in site if crop.person)):
        given = [identities.get(crop.path) or f"unlinked {number}" for crop in track]
        if by_crop:
            found += [(crop.person, identity) for crop, identity in zip(track, given)]
        else:
            found.append((track[0].person, commonest(given)))
    return found


def measure(command: list[str], kind: Kind) -> Result:
    result = Result()
    for site in kind.build():
        assignments, events = replay(command, site, kind.gallery)
        keys = {Path(line["path"]): line["track_key"] for line in assignments}
        firsts = first_decisions(events)
        first = {path: firsts.get(key, "") for path, key in keys.items()}
        final = {Path(line["path"]): line["identity"] for line in assignments}
        result.first.add_site(sightings(site, first, kind.by_crop))
        result.final.add_site(sightings(site, final, kind.by_crop))
        if not kind.by_crop:
            shown: defaultdict[str, list[str]] = defaultdict(list)
            for crop in site:
                shown[keys[crop.path]].append(crop.person)
            result.verdicts += verdicts(events, {key: commonest(it) for key, it in shown.items()})
    return result
