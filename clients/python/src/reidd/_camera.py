"""One camera's tracker loop, joined to the daemon."""

import atexit
import math
import os
from collections.abc import Collection
from time import time as now
from types import TracebackType
from typing import Any, Literal

from ._client import Client
from ._errors import Error
from ._frames import Frame, Person, cut, endings, sightings
from ._inputs import Box, Scene, class_names, is_bgr, read_scene
from ._sender import Sender, Stats
from ._tracks import OpenTracks, Track
from ._values import Time, TrackId, checked_id, checked_ref, milliseconds, track_id

# A tracker confirms someone within a few frames. After so many, the loop is wired wrongly.
UNTRACKED_FRAMES = 100


class Camera:
    """Gives a lasting identity for each box of one tracker. Use it from one thread at a time.

    Args:
        id: The camera's id in the daemon's configuration.
        client: The daemon. The default is `Client()`.
        colours: The order of a frame's channels. OpenCV gives BGR.
        classes: Where detections name their classes, those that are people. None takes all.
        interval: Seconds between the crops sent of a track, after its first three.
        lost_after: A track ends once it has been out of view for more seconds than this.
        queue_bytes: The most that may wait to be sent. Past it the oldest frames are dropped.
        wait: Whether `update` waits for the daemon's answer, as suits a recording.
    """

    def __init__(
        self,
        id: str,
        client: Client | None = None,
        *,
        colours: Literal["bgr", "rgb"] = "bgr",
        classes: Collection[str] | None = ("person", "pedestrian"),
        interval: float = 0.25,
        lost_after: float = 2.0,
        queue_bytes: int = 64 << 20,
        wait: bool = False,
    ) -> None:
        checked_id(id, "camera")
        if not isinstance(client, Client | None):
            raise TypeError("the second argument must be a Client, such as reidd.Client(url)")
        self._is_bgr, self._classes = is_bgr(colours), class_names(classes)
        amounts = {"interval": interval, "lost_after": lost_after, "queue_bytes": queue_bytes}
        for name, amount in amounts.items():
            if not 0 <= amount < math.inf:
                raise ValueError(f"{name} is {amount}: give a finite number, 0 or more")
        self._client = client or Client()
        self._waits = wait
        self._tracks = OpenTracks(round(interval * 1000), round(lost_after * 1000))
        self._untracked_frames = 0
        self._is_closed = False
        self._process = os.getpid()
        self._sender = Sender(self._client._connect(), id, queue_bytes)
        atexit.register(self._close_quietly)

    def update(
        self,
        frame: Any,
        detections: Any = None,
        *,
        xyxy: Any = None,
        tlwh: Any = None,
        ids: Any = None,
        embeddings: Any = None,
        time: Time | None = None,
        ref: object = None,
    ) -> list[str | None]:
        """Takes one frame, and gives each box's identity as last heard, or None.

        Call it for every frame, also one with no one in it, and before drawing on the frame.

            update(frame, xyxy=boxes, ids=ids)    # or tlwh=: left, top, width, height
            update(frame, detections)             # supervision
            update(result)                        # Ultralytics

        Args:
            frame: Height x width x 3, of uint8. It may be None if there are embeddings.
            embeddings: A row for each box, for a model from `reidd import --vectors`.
            time: When the frame was captured, in Unix seconds or a datetime. The default is now.
            ref: Text of your own, which a decision that rests on this frame gives back.

        Raises:
            Error: The daemon refused an earlier frame whole, as for a wrong camera or token.
        """
        self._check_usable()
        captured, reference = milliseconds(now() if time is None else time), checked_ref(ref)
        scene = read_scene(
            frame,
            detections,
            xyxy=xyxy,
            tlwh=tlwh,
            ids=ids,
            embeddings=embeddings,
            is_bgr=self._is_bgr,
            classes=self._classes,
        )
        self._notice_if_untracked(scene)
        frames = self._frames_to_send(scene, captured, reference)
        if frames:
            self._sender.put(frames)
        if self._waits:
            self.flush()
        self._sender.raise_failure()
        answers = map(self._answer, scene.ids)
        return [answer.identity if answer else None for answer in answers]

    def track(self, id: TrackId) -> Track | None:
        """What was last heard of a track that is still open. It asks the daemon nothing."""
        return self._answer(track_id(id))

    def stats(self) -> Stats:
        """What has been sent, dropped and refused so far."""
        return self._sender.stats()

    def end_tracks(self) -> None:
        """Ends every track. Call it when the tracker starts afresh, and will reuse its ids."""
        self._check_usable()
        self._sender.put(list(endings(self._tracks.remove_all())))

    def flush(self) -> None:
        """Waits until all is answered. Raises Error if nothing is for the client's `timeout`."""
        self._check_usable()
        self._sender.flush(self._client._timeout)

    def close(self) -> None:
        """Ends every track, flushes, and stops. It is also called when Python exits."""
        if self._is_closed or os.getpid() != self._process:
            return
        try:
            self.end_tracks()
            self.flush()
        finally:
            self._is_closed = True
            self._sender.stop()
            atexit.unregister(self._close_quietly)

    def __enter__(self) -> "Camera":  # noqa: PYI034 - Python 3.10 has no Self
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        failure: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if failure is None:
            self.close()
        else:
            self._close_quietly()

    def _close_quietly(self) -> None:
        try:
            self.close()
        except Error as failure:
            self._sender.warnings.warn("close", failure)

    def _check_usable(self) -> None:
        if self._is_closed:
            raise ValueError("the camera is closed")
        if os.getpid() != self._process:
            raise ValueError("a Camera's threads do not survive a fork: make it in this process")

    def _answer(self, id: str | None) -> Track | None:
        track = self._tracks.get(id)
        return track.answer if track else None

    def _notice_if_untracked(self, scene: Scene) -> None:
        """Once anyone has been tracked, a run of cars or of unconfirmed boxes is no surprise."""
        if any(scene.ids):
            self._untracked_frames = UNTRACKED_FRAMES
        elif scene.ids:
            self._untracked_frames += 1
            if self._untracked_frames == UNTRACKED_FRAMES:
                self._sender.warnings.warn(
                    "untracked",
                    f"{UNTRACKED_FRAMES} frames had boxes, and none was a person with a track id: "
                    "check that a tracker runs first, and the Camera's `classes`",
                )

    def _frames_to_send(self, scene: Scene, time: int, ref: str | None) -> list[Frame]:
        boxes: dict[str, Box] = {}
        rows: dict[str, int] = {}
        for row, (id, box) in enumerate(zip(scene.ids, scene.boxes)):
            if id is not None and box is not None:
                boxes[id], rows[id] = box, row
            elif id is not None:
                self._sender.count_refusal(
                    "malformed",
                    f"that of track {id} has no area: xyxy is left, top, right and bottom, "
                    "and tlwh is left, top, width and height, both in pixels",
                )
        people: list[Person] = []
        for track in self._tracks.see(time, boxes):
            if person := cut(scene, rows[track.id], track):
                people.append(person)
            else:
                detail = f"{track.box} misses the frame: give boxes in that frame's pixels"
                self._sender.count_refusal("box_outside", detail)
        lost = self._tracks.remove_lost(time)
        return [*endings(lost), *sightings(time, people, ref, scene.is_bgr)]
