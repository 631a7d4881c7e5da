"""A camera's two background threads: one encodes frames, and one sends them.

Encoding goes on while the daemon is away, so the queue holds JPEGs and not pixels. One request is
under way at a time, which keeps a track's crops and its end in order. It is tried until it is
answered. The lock is never held while a picture is encoded, or for any I/O.
"""

import threading
from collections import Counter
from dataclasses import dataclass
from time import monotonic
from typing import Any

from ._errors import Error, TemporaryError, Warnings
from ._frames import Frame, Request, encode
from ._http import Connection, path, pause_after
from ._queue import Queue
from ._tracks import Track


@dataclass(frozen=True)
class Stats:
    """What has become of a camera's requests. Each holds the crops or the ends of one frame."""

    sent: int
    """Committed by the daemon."""
    waiting: int
    """Not yet answered."""
    waiting_bytes: int
    """What the queue holds of those."""
    dropped: int
    """Given up: the queue was full, the whole request was refused, or the camera was closed."""
    refused: dict[str, int]
    """Single boxes, by reason."""
    fault: str | None
    """Why the latest attempt failed, if it did."""


class Sender:
    def __init__(self, connection: Connection, camera: str, max_bytes: int) -> None:
        self.warnings = Warnings(f"camera {camera!r}")
        self._connection = connection
        self._route = path("cameras", camera, "frames")
        self._changed = threading.Condition()
        self._stopped = threading.Event()
        self._queue = Queue(max_bytes)
        self._is_sending = False
        self._answered = 0
        self._sent = 0
        self._refused: Counter[str] = Counter()
        self._fault: str | None = None
        self._failure: Exception | None = None
        for name, work in (("encoder", self._encode_all), ("sender", self._send_all)):
            threading.Thread(target=work, name=f"reidd {name} {camera}", daemon=True).start()

    def put(self, frames: list[Frame]) -> None:
        with self._changed:
            dropped = self._queue.dropped
            for frame in frames:
                self._queue.put(frame)
            has_dropped = self._queue.dropped > dropped
            self._changed.notify_all()
        if has_dropped:
            self.warnings.warn(
                "dropped",
                "the queue is full, so its oldest frames are dropped: "
                "for a recording, make the Camera with wait=True",
            )

    def count_refusal(self, reason: str, detail: str) -> None:
        with self._changed:
            self._refused[reason] += 1
        self.warnings.warn(reason, f"a box is refused as {reason}: {detail}")

    def stats(self) -> Stats:
        with self._changed:
            return Stats(
                sent=self._sent,
                waiting=self._waiting(),
                waiting_bytes=self._queue.bytes,
                dropped=self._queue.dropped + self._answered - self._sent,
                refused=dict(self._refused),
                fault=self._fault,
            )

    def raise_failure(self) -> None:
        """Raises, once, what went wrong in the background and will not mend itself."""
        with self._changed:
            failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def flush(self, timeout: float) -> None:
        with self._changed:
            while self._waiting() and self._failure is None:
                if not self._wait_for_progress(timeout):
                    message = f"{self._waiting()} requests are unanswered after {timeout:g} s"
                    raise Error(f"{message}: {self._fault or 'reidd is slow'}", "timeout")
        self.raise_failure()

    def stop(self) -> None:
        with self._changed:
            self._stopped.set()
            self._queue.clear()
            self._changed.notify_all()

    def _waiting(self) -> int:
        return len(self._queue) + self._is_sending

    def _wait_for_progress(self, timeout: float) -> bool:
        answered = self._answered
        return self._changed.wait_for(
            lambda: self._answered > answered or self._failure is not None,
            min(timeout, threading.TIMEOUT_MAX),
        )

    def _encode_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._stopped.is_set() or self._queue.next_to_encode()
                )
                frame = self._queue.next_to_encode()
            if frame is None:
                return
            request, failure = None, None
            try:
                request = encode(frame)
            except Exception as cause:  # noqa: BLE001 - it is raised in the caller's thread
                failure = cause
            with self._changed:
                self._queue.replace(frame, request)
                self._failure = failure or self._failure
                self._changed.notify_all()
            # Its pixels must not outlive it while the camera is idle.
            del frame, request

    def _send_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopped.is_set() or self._queue.can_send())
                if self._stopped.is_set():
                    break
                request, self._is_sending = self._queue.take(), True
            failure = None
            try:
                self._take_answers(request, self._deliver(request))
            except Exception as cause:  # noqa: BLE001 - it is raised in the caller's thread
                failure = cause
            with self._changed:
                self._is_sending = False
                self._answered += 1
                self._sent += failure is None
                self._fault = None if failure is None else str(failure)
                self._failure = failure or self._failure
                self._changed.notify_all()
        self._connection.close()

    def _deliver(self, request: Request) -> dict[str, Any]:
        failures = 0
        while True:
            headers = {**request.headers, "Reidd-Waited": f"{monotonic() - request.queued:.3f}"}
            try:
                return self._connection.json(self._route, "people", request.body, headers)
            except TemporaryError as failure:
                with self._changed:
                    self._fault = str(failure)
                self.warnings.warn(failure.reason, f"{failure}; trying again")
                if self._stopped.wait(pause_after(failure, failures)):
                    raise
                failures += 1

    def _take_answers(self, request: Request, reply: dict[str, Any]) -> None:
        """A reply tells of each track as it is now, after any merge, move, cut or erasure."""
        for track, answer in zip(request.tracks, reply["people"], strict=True):
            if "refused" in answer:
                self.count_refusal(answer["refused"], answer["detail"])
            elif answer["track_key"] is None:
                track.answer = None
            else:
                track.answer = Track(answer["track_key"], answer["identity"], answer["probability"])
