"""A tracker's loop over recordings: crops are saved as they come, and replayed at the end."""

import csv
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from ._frames import jpeg, pixels_in
from ._inputs import class_names, is_bgr, read_scene
from ._replay import Box, FileName, flags_of, run_replay
from ._values import checked_id

# As `reidd replay` dates a video that has no start.
USUAL_START = datetime(2000, 1, 1, tzinfo=timezone.utc)
# As for a live camera: a track's first three boxes are cut out, and then four a second.
FIRST_CROPS = 3
INTERVAL_MILLIS = 250


@dataclass
class _Track:
    # The name and the time of each crop.
    crops: list[tuple[str, int]] = field(default_factory=list)

    def is_due(self, millis: int) -> bool:
        return len(self.crops) < FIRST_CROPS or abs(millis - self.crops[-1][1]) >= INTERVAL_MILLIS

    def identity(self, crops: int, identities: dict[str, str]) -> str | None:
        """For a box that came after so many crops: that of the last usable one, or the next."""
        earlier, later = range(crops - 1, -1, -1), range(crops, len(self.crops))
        for indices in (earlier, later):
            for index in indices:
                if identity := identities[self.crops[index][0]]:
                    return identity
        return None


class Recording:
    """Gives the final identity of each box that your tracker finds in some recordings.

    Cameras may be given in any order, such as one whole video after another.

    Args:
        start: The moment that `time=0` stands for, on every camera.
        colours: The order of a frame's channels. OpenCV gives BGR.
        classes: Where detections name their classes, those that are people. None takes all.
    """

    def __init__(
        self,
        *,
        start: datetime = USUAL_START,
        colours: Literal["bgr", "rgb"] = "bgr",
        classes: Collection[str] | None = ("person", "pedestrian"),
    ) -> None:
        self._start = start.timestamp()
        self._is_bgr, self._classes = is_bgr(colours), class_names(classes)
        self._folder = TemporaryDirectory(prefix="reidd-")
        self._frames: Counter[str] = Counter()
        self._tracks: dict[tuple[str, str], _Track] = {}
        self._rows: list[tuple[str, str, str, str, str]] = []
        # Each with the number of crops that its track had by then.
        self._boxes: list[tuple[Box, int]] = []

    def update(
        self,
        camera: str,
        frame: Any,
        detections: Any = None,
        *,
        time: float,
        xyxy: Any = None,
        tlwh: Any = None,
        ids: Any = None,
    ) -> None:
        """Takes one frame, in any form that `Camera.update` does. `time` is seconds from `start`.

        Call it for every frame, also one with no one in it, since that is how frames are numbered.
        """
        checked_id(camera, "camera")
        if not 0 <= time < math.inf:
            raise ValueError(f"time is {time}: give the seconds from the recording's start")
        scene = read_scene(
            frame,
            detections,
            xyxy=xyxy,
            tlwh=tlwh,
            ids=ids,
            embeddings=None,
            is_bgr=self._is_bgr,
            classes=self._classes,
        )
        self._frames[camera] += 1
        millis = round(1000 * (self._start + float(time)))
        for id, corners in zip(scene.ids, scene.boxes, strict=True):
            if id is None or corners is None:
                continue
            left, top, right, bottom = corners
            box = Box(camera, self._frames[camera], left, top, right - left, bottom - top, id, None)
            track = self._tracks.setdefault((camera, id), _Track())
            if track.is_due(millis) and (crop := pixels_in(scene, corners)) is not None:
                track.crops.append((self._save(box, millis, jpeg(crop, scene.is_bgr)), millis))
            self._boxes.append((box, len(track.crops)))

    def _save(self, box: Box, millis: int, picture: bytes) -> str:
        name = f"{len(self._rows)}.jpg"
        (Path(self._folder.name) / name).write_bytes(picture)
        position = f"{box.x},{box.y},{box.w},{box.h}"
        self._rows.append((name, box.camera, f"{millis / 1000:.3f}", box.track, position))
        return name

    def finish(
        self, *, config: FileName | None = None, out: FileName | None = None, keep: bool = False
    ) -> list[Box]:
        """Replays all that was given, and returns each tracked box in the order that it came.

        The options are those of `reidd.replay`.

        Raises:
            Error: The replay failed. It can be tried again, such as with another `config`.
        """
        if out is None and keep:
            raise TypeError("keep= writes files: give out= too")
        folder, identities = Path(self._folder.name), {}
        if self._rows:
            with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
                table = csv.writer(file)
                table.writerow(["path", "camera", "time", "track", "position"])
                # By camera, so that the order in which they were given changes nothing.
                table.writerows(sorted(self._rows, key=lambda row: row[1]))
            flags = flags_of(config=config, keep=keep)
            rows = run_replay([folder], out or folder / "out", flags, "assignments.csv")
            identities = {row["path"]: row["identity"] for row in rows}
        return [
            box._replace(identity=self._tracks[box.camera, box.track].identity(crops, identities))
            for box, crops in self._boxes
        ]
