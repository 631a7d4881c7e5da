"""What is sent of a frame: cut in the caller's thread, and encoded in another."""

import io
import json
import math
import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ._inputs import Box, Pixels, Scene
from ._tracks import OpenTrack

# The daemon's limit for one request.
MAX_PEOPLE = 256
# Networks take up to 384 rows, and the bundled model 128. No crop may be over 1.5 times as wide.
LARGEST_CROP = (576, 384)
JPEG_QUALITY = 92
# Allows for Python's objects for a frame or a person, so that bytes bound their number too.
OVERHEAD_BYTES = 512
# Pillow's name for a layout in memory, by its channels and whether it is BGR.
LAYOUTS = {(3, True): "BGR", (3, False): "RGB", (4, True): "BGRX", (4, False): "RGBX"}


@dataclass(frozen=True)
class Person:
    """With neither crop nor embedding, it only says where the track is."""

    track: OpenTrack
    box: Box
    crop: Pixels | None = None
    embedding: NDArray[np.float32] | None = None


@dataclass(frozen=True)
class Request:
    """Every attempt sends these same bytes and headers."""

    body: bytes
    headers: dict[str, str]
    # In the order of the reply's `people`.
    tracks: list[OpenTrack]
    queued: float

    def size(self) -> int:
        return len(self.body) + OVERHEAD_BYTES * (1 + len(self.tracks))


@dataclass(frozen=True)
class Frame:
    time: int
    people: list[Person]
    ended: list[str] = field(default_factory=list)
    ref: str | None = None
    is_bgr: bool = True
    # By `time.monotonic`. The daemon takes a frame that has waited as if it had come then.
    queued: float = field(default_factory=monotonic)

    def size(self) -> int:
        arrays = (array for person in self.people for array in (person.crop, person.embedding))
        held = sum(array.nbytes for array in arrays if array is not None)
        return held + OVERHEAD_BYTES * (1 + len(self.people))


def pixels_in(scene: Scene, box: Box) -> Pixels | None:
    """A copy of the part of the frame that is in a box, if there is any."""
    if scene.pixels is None:
        return None
    left, top, right, bottom = (max(0, side) for side in box)
    inside = scene.pixels[top:bottom, left:right]
    return inside.copy() if inside.size else None


def cut(scene: Scene, row: int, track: OpenTrack) -> Person | None:
    """Copies, since the caller will draw on its frame or reuse it. None if there is nothing."""
    crop, embedding = pixels_in(scene, track.box), None
    if scene.embeddings is not None:
        embedding = scene.embeddings[row].astype(np.float32)
    if crop is None and embedding is None:
        return None
    return Person(track, track.box, crop, embedding)


def sightings(time: int, people: list[Person], ref: str | None, is_bgr: bool) -> Iterator[Frame]:
    for start in range(0, len(people), MAX_PEOPLE):
        yield Frame(time, people[start : start + MAX_PEOPLE], ref=ref, is_bgr=is_bgr)


def endings(tracks: list[OpenTrack]) -> Iterator[Frame]:
    """Each track ends when and where it was last seen, not when it was missed."""
    by_time: defaultdict[int, list[Person]] = defaultdict(list)
    for track in tracks:
        by_time[track.seen].append(Person(track, track.box))
    for time, people in by_time.items():
        for start in range(0, len(people), MAX_PEOPLE):
            some = people[start : start + MAX_PEOPLE]
            yield Frame(time, some, ended=[person.track.id for person in some])


def encode(frame: Frame) -> Request:
    """The caller's text goes only into the JSON. Parts are named by their number."""
    people, pictures = [], {}
    for number, person in enumerate(frame.people):
        entry: dict[str, Any] = {"track": person.track.id, "xyxy": person.box}
        if person.crop is not None:
            entry["image"] = f"crop{number}"
            pictures[entry["image"]] = jpeg(person.crop, frame.is_bgr)
        if person.embedding is not None:
            # JSON has no NaN. The daemon reads null as one, and refuses that person alone.
            values = person.embedding.tolist()
            entry["embedding"] = [value if math.isfinite(value) else None for value in values]
        people.append(entry)
    fields = {"time": frame.time, "people": people, "ended": frame.ended, "ref": frame.ref}
    parts = {"frame": json.dumps(fields, separators=(",", ":")).encode(), **pictures}

    boundary = uuid.uuid4().hex
    pieces = []
    for name, content in parts.items():
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n'
        pieces += [head.encode(), content, b"\r\n"]
    pieces.append(f"--{boundary}--\r\n".encode())
    headers = {
        "Content-Type": f"multipart/form-data; boundary={boundary}",
        "Idempotency-Key": uuid.uuid4().hex,
    }
    tracks = [person.track for person in frame.people]
    return Request(b"".join(pieces), headers, tracks, frame.queued)


def jpeg(crop: Pixels, is_bgr: bool) -> bytes:
    size = crop.shape[1], crop.shape[0]
    if crop.ndim == 2:
        picture = Image.frombytes("L", size, crop.data)
    else:
        picture = Image.frombytes("RGB", size, crop.data, "raw", LAYOUTS[crop.shape[2], is_bgr])
    picture.thumbnail(LARGEST_CROP, Image.Resampling.BILINEAR)
    file = io.BytesIO()
    # Colour is most of what tells people apart, so it keeps its full resolution.
    picture.save(file, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4")
    return file.getvalue()
