"""Sites of several cameras with positions, from files of boxes: `camera,frame,x,y,w,h,person`."""

import random
import shutil
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from PIL import Image
from streams import SECOND, START, Crop, Site, read_csv
from video_sites import JPEG_QUALITY, visible_part

TERRACE_FRAMES_A_SECOND = 25
# Of a dressed site: the share of a box that a nearer one must cover to hide it, the milliseconds
# unseen after which a track breaks, a track's mean life, and the noise in a box in its heights.
HIDDEN = 0.7
LOST_AFTER = 1100
MEAN_LIFE = 30 * SECOND
NOISE = 0.02

Box = list[float]


def box_of(line: dict[str, str]) -> Box:
    return [float(line[side]) for side in "xywh"]


def position_of(box: Box) -> str:
    return ",".join(str(round(value)) for value in box)


def by_frame(boxes: Path) -> list[tuple[tuple[int, str], list[dict[str, str]]]]:
    frames: defaultdict[tuple[int, str], list[dict[str, str]]] = defaultdict(list)
    for line in read_csv(boxes):
        frames[int(line["frame"]), line["camera"]].append(line)
    return sorted(frames.items())


def terrace(views: Path, work: Path) -> Site:
    """A real tracker's boxes, cut out of the two videos."""
    work.mkdir(parents=True)
    site: Site = []
    with tempfile.TemporaryDirectory() as frames:
        for camera in ("c0", "c1"):
            video, pictures = views / f"terrace-{camera}.mp4", f"{frames}/{camera}-%d.jpg"
            command = ["ffmpeg", "-nostdin", "-loglevel", "error", "-i", str(video), "-q:v", "2"]
            subprocess.run([*command, pictures], check=True)
        for (frame, camera), lines in by_frame(views / "terrace-tracked.csv"):
            time = START + frame * SECOND // TERRACE_FRAMES_A_SECOND
            with Image.open(f"{frames}/{camera}-{frame}.jpg") as picture:
                for line in lines:
                    box, path = box_of(line), work / f"{len(site)}.jpg"
                    if part := visible_part(picture, [round(value) for value in box]):
                        part.save(path, quality=JPEG_QUALITY)
                        track, person = line["track"], line["person"]
                        site.append(Crop(path, camera, time, track, person, position_of(box)))
    return site


def with_clock_ahead(site: Site, camera: str, seconds: float) -> Site:
    millis = round(seconds * SECOND)
    return [replace(it, time=it.time + millis) if it.camera == camera else it for it in site]


def knocked(site: Site, camera: str, seconds: int, right: int, down: int) -> Site:
    """From so many seconds on, one camera's boxes are moved by so many pixels."""

    def moved(crop: Crop) -> Crop:
        if crop.camera != camera or crop.time <= START + seconds * SECOND:
            return crop
        x, y, w, h = map(float, crop.position.split(","))
        return replace(crop, position=position_of([x + right, y + down, w, h]))

    return [moved(crop) for crop in site]


def without_positions(site: Site) -> Site:
    return [replace(crop, position="") for crop in site]


def is_hidden(box: Box, others: list[Box]) -> bool:
    def shared(other: Box, axis: int) -> float:
        ends = (it[axis] + it[axis + 2] for it in (box, other))
        return max(0, min(ends) - max(box[axis], other[axis]))

    nearer = (other for other in others if other[1] + other[3] > box[1] + box[3])
    return any(shared(it, 0) * shared(it, 1) > HIDDEN * box[2] * box[3] for it in nearer)


def wardrobes(stream: Site) -> list[list[Path]]:
    """Each person's crops in the order of their cameras, the most seen person first."""
    people: defaultdict[str, list[Path]] = defaultdict(list)
    for crop in sorted(stream, key=lambda crop: crop.camera):
        people[crop.person].append(crop.path)
    return sorted(people.values(), key=len, reverse=True)


def dressed(boxes: Path, frames_a_second: int, clothes: list[list[Path]], work: Path) -> Site:
    """Real walks, shown by other people's crops. Each camera gets a different part of a wardrobe."""
    work.mkdir(parents=True)
    frames, rng = by_frame(boxes), random.Random(0)
    cameras: defaultdict[str, set[str]] = defaultdict(set)
    for (_, camera), lines in frames:
        for line in lines:
            cameras[line["person"]].add(camera)
    worn = {}
    for (person, seen_on), wardrobe in zip(cameras.items(), clothes):
        for number, camera in enumerate(sorted(seen_on)):
            start, end = (it * len(wardrobe) // len(seen_on) for it in (number, number + 1))
            worn[person, camera] = wardrobe[start:end]

    site: Site = []
    latest: dict[tuple[str, str], Crop] = {}
    for (frame, camera), lines in frames:
        time, all_boxes = START + frame * SECOND // frames_a_second, list(map(box_of, lines))
        for line, box in zip(lines, all_boxes):
            if is_hidden(box, all_boxes):
                continue
            person, track = line["person"], str(len(site))
            if before := latest.get((person, camera)):
                unseen = time - before.time
                if unseen <= LOST_AFTER and rng.random() > unseen / MEAN_LIFE:
                    track = before.track
            path = work / f"{len(site)}.jpg"
            shutil.copyfile(rng.choice(worn[person, camera]), path)
            x, y, w, h = (value + rng.gauss(0, NOISE * box[3]) for value in box)
            position = position_of([x, y, max(w, 8), max(h, 16)])
            latest[person, camera] = Crop(path, camera, time, track, person, position)
            site.append(latest[person, camera])
    return site
