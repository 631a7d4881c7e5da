"""A site as a list of labelled crops, and Market-1501 as one."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

# 2024-05-06T08:00:00Z, where reidd too starts Market-1501. Times are Unix milliseconds.
START = 1_714_982_400_000
SECOND = 1000

MARKET_FOLDERS = ("bounding_box_train", "bounding_box_test")
MARKET_NAME = re.compile(r"(-?\d+)_c(\d)s(\d)_(\d+)")
MARKET_FRAME = SECOND // 25
MARKET_TRACK_GAP = 30 * SECOND
CAMERA_6_PAUSE = 3225 * SECOND


@dataclass(frozen=True)
class Crop:
    path: Path
    camera: str
    time: int
    track: str
    # Empty for someone unlabelled, or a detector's false alarm.
    person: str
    position: str = ""


Site = list[Crop]
Track = list[Crop]


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def tracks_in(site: Iterable[Crop]) -> list[Track]:
    tracks: defaultdict[tuple[str, str], Track] = defaultdict(list)
    for crop in site:
        tracks[crop.camera, crop.track].append(crop)
    return list(tracks.values())


def read(stream: Path) -> Site:
    """A Market-1501 folder, or a manifest with `track` and `person`, in capture order."""
    stream = stream.resolve()
    site = read_market(stream) if stream.is_dir() else read_manifest(stream)
    if not site:
        raise SystemExit(f"{stream} has no labelled crops")
    return site


def read_manifest(path: Path) -> Site:
    def millis(text: str) -> int:
        if re.fullmatch(r"[\d.]+", text):
            return round(float(text) * SECOND)
        return round(datetime.fromisoformat(text).timestamp() * SECOND)

    try:
        crops = [
            Crop(
                path.parent / it["path"],
                it["camera"],
                millis(it["time"]),
                it["track"],
                it["person"],
            )
            for it in read_csv(path)
        ]
    except KeyError as column:
        raise SystemExit(f"{path} has no column {column}") from None
    return sorted((crop for crop in crops if crop.person), key=lambda crop: crop.time)


def read_market(folder: Path) -> Site:
    """Lays the folder out in time, as docs/reference/manifests.md says."""

    def shots(name: str) -> list[tuple[Path, list[int]]]:
        found = (
            (path, MARKET_NAME.match(path.name)) for path in folder.with_name(name).glob("*.jpg")
        )
        return [(path, list(map(int, parts.groups()))) for path, parts in found if parts]

    lengths: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for name in MARKET_FOLDERS:
        for _, (_, camera, recording, frame) in shots(name):
            lengths[camera][recording] = max(lengths[camera].get(recording, 0), frame)

    timed = []
    for path, (person, camera, recording, frame) in shots(folder.name):
        earlier = sum(length for it, length in lengths[camera].items() if it < recording)
        pause = CAMERA_6_PAUSE if camera == 6 and recording > 1 else 0
        if person > 0:
            timed.append((START + (earlier + frame) * MARKET_FRAME + pause, camera, path, person))

    site: Site = []
    latest: dict[tuple[int, int], Crop] = {}
    for time, camera, path, person in sorted(timed):
        before = latest.get((camera, person))
        if before and time - before.time <= MARKET_TRACK_GAP:
            track = before.track
        else:
            track = str(len(site))
        latest[camera, person] = Crop(path, f"c{camera}", time, track, str(person))
        site.append(latest[camera, person])
    return site


def write_manifest(site: Site, path: Path) -> None:
    """Leaves out who anyone is."""
    with path.open("w", newline="", encoding="utf-8") as file:
        lines = csv.writer(file)
        lines.writerow(["path", "camera", "time", "track", "position"])
        for crop in sorted(site, key=lambda crop: crop.time):
            lines.writerow([crop.path, crop.camera, crop.time, crop.track, crop.position])
