"""Sites cut from the frames of a video, by a file of boxes: `frame,track,x,y,w,h,person`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image
from streams import SECOND, START, Crop, Site, read_csv

JPEG_QUALITY = 92
# What neither half sees, in shares of the frame's width.
BLIND_STRIP = (0.45, 0.6)
# Someone whom a half has not seen for longer comes back as a new track.
LOST_AFTER_SECONDS = 2


@dataclass(frozen=True)
class Video:
    """A sequence's folder, as MOTChallenge lays it out."""

    name: str
    frames_a_second: int


PETS = Video("PETS09-S2L1", 7)
STREET = Video("MOT16-09", 30)


@dataclass(frozen=True)
class Shot:
    crop: Crop
    frame: int
    # Its box's middle, as a share of the frame's width.
    across: float


def visible_part(picture: Image.Image, box: list[int]) -> Image.Image | None:
    """The part of a box that lies in the picture, unless reidd refuses its shape."""
    x, y, w, h = box
    left, top = max(0, x), max(0, y)
    right, bottom = min(picture.width, x + w), min(picture.height, y + h)
    if not 8 <= right - left <= 1.5 * (bottom - top) or bottom - top < 16:
        return None
    return picture.crop((left, top, right, bottom))


def shots(video: Video, sequences: Path, boxes: Path, work: Path) -> Iterator[Shot]:
    """Writes a picture of each box into `work`, but for those whose shape reidd refuses."""
    work.mkdir(parents=True)
    frames: defaultdict[int, list[dict[str, str]]] = defaultdict(list)
    for box in read_csv(boxes):
        frames[int(box["frame"])].append(box)
    for frame in sorted(frames):
        time = START + frame * SECOND // video.frames_a_second
        with Image.open(sequences / video.name / "img1" / f"{frame:06}.jpg") as picture:
            for number, box in enumerate(frames[frame]):
                x, _, w, _ = place = [round(float(box[side])) for side in ("x", "y", "w", "h")]
                if not (part := visible_part(picture, place)):
                    continue
                path, position = work / f"{frame}-{number}.jpg", ",".join(map(str, place))
                part.save(path, quality=JPEG_QUALITY)
                crop = Crop(path, "a", time, box["track"], box["person"], position)
                yield Shot(crop, frame, (x + w / 2) / picture.width)


def whole(video: Video, sequences: Path, boxes: Path, work: Path) -> Site:
    return [shot.crop for shot in shots(video, sequences, boxes, work)]


def halves(video: Video, sequences: Path, boxes: Path, work: Path) -> Site:
    """The frame as two cameras, each with a tracker of its own."""
    site: Site = []
    latest: dict[str, tuple[int, Crop]] = {}
    for shot in shots(video, sequences, boxes, work):
        if BLIND_STRIP[0] < shot.across < BLIND_STRIP[1]:
            continue
        camera = "a" if shot.across <= BLIND_STRIP[0] else "b"
        track = f"{shot.crop.track}-{shot.frame}"
        if shot.crop.track in latest:
            frame, before = latest[shot.crop.track]
            unseen = (shot.frame - frame) / video.frames_a_second
            if before.camera == camera and unseen <= LOST_AFTER_SECONDS:
                track = before.track
        site.append(replace(shot.crop, camera=camera, track=track))
        latest[shot.crop.track] = shot.frame, site[-1]
    return site
