"""The frames that wait to be encoded and sent, in order. The caller holds the lock.

It is bounded in bytes. When it is full the oldest frames go, but not the ends of tracks that they
carry: a lost end would join the next person with that id to the track.
"""

from collections import deque
from dataclasses import dataclass

from ._frames import Frame, Request, encode
from ._inputs import MAX_TRACKS


@dataclass(frozen=True)
class Encoded:
    request: Request
    time: int
    ended: list[str]
    queued: float


class Queue:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self.bytes = 0
        self.dropped = 0
        # The order of sending is `_ends`, `_encoded`, `_raw`.
        self._ends: dict[str, int] = {}
        self._ends_queued = 0.0
        self._encoded: deque[Encoded] = deque()
        self._raw: deque[Frame] = deque()

    def __len__(self) -> int:
        return bool(self._ends) + len(self._encoded) + len(self._raw)

    def put(self, frame: Frame) -> None:
        self._raw.append(frame)
        self.bytes += frame.size()
        self._make_room()

    def next_to_encode(self) -> Frame | None:
        """It stays in its place meanwhile, and may be dropped."""
        return self._raw[0] if self._raw else None

    def replace(self, frame: Frame, request: Request | None) -> None:
        """Takes what was made of `next_to_encode`, which is None if that failed."""
        if self.next_to_encode() is not frame:
            return
        self.bytes -= self._raw.popleft().size()
        if request is None:
            self.dropped += 1
            return
        self._encoded.append(Encoded(request, frame.time, frame.ended, frame.queued))
        self.bytes += request.size()
        self._make_room()

    def can_send(self) -> bool:
        return bool(self._ends or self._encoded)

    def take(self) -> Request:
        if self._ends:
            ends, self._ends = self._ends, {}
            return encode(Frame(max(ends.values()), [], ended=list(ends), queued=self._ends_queued))
        request = self._encoded.popleft().request
        self.bytes -= request.size()
        return request

    def clear(self) -> None:
        self.dropped += len(self._encoded) + len(self._raw)
        self._ends, self._encoded, self._raw, self.bytes = {}, deque(), deque(), 0

    def _make_room(self) -> None:
        """The newest frame always stays, so a small bound cannot stop everything."""
        while self.bytes > self._max_bytes and len(self._encoded) + len(self._raw) > 1:
            oldest: Encoded | Frame
            if self._encoded:
                oldest = self._encoded.popleft()
                self.bytes -= oldest.request.size()
            else:
                oldest = self._raw.popleft()
                self.bytes -= oldest.size()
            self.dropped += 1
            self._ends_queued = oldest.queued
            # Later ends are mostly of tracks that the daemon never heard of.
            for id in oldest.ended[: MAX_TRACKS - len(self._ends)]:
                self._ends[id] = oldest.time
