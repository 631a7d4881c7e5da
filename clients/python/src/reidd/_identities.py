"""Events, folded into whose each track is."""

import math
import unicodedata
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ._values import Time, TrackId, milliseconds, track_id

# A site gets a new source only when its store is replaced or restored.
MAX_SOURCES = 64


@dataclass
class Decided:
    camera: str
    id: str
    identity: str
    # In milliseconds. Neither is known until the track ends.
    first: float = -math.inf
    last: float = math.inf
    # The key of the track that was cut from it.
    next: str | None = None


class Identities:
    """Whose each track of one site is, after every merge, move, undo, cut and erasure so far.

    Give it all events in order, from `Client.events`, the log or a sink. Past `max_tracks` it
    forgets the tracks that were decided first.
    """

    def __init__(self, max_tracks: int = 100_000) -> None:
        if max_tracks < 1:
            raise ValueError(f"max_tracks is {max_tracks}: give 1 or more")
        self._max_tracks = max_tracks
        self._last_ids: OrderedDict[str, int] = OrderedDict()
        self._tracks: OrderedDict[str, Decided] = OrderedDict()
        # Track keys, in dicts that serve as ordered sets.
        self._by_name: dict[tuple[str, str], dict[str, None]] = {}
        self._by_identity: dict[str, dict[str, None]] = {}
        self._successors: OrderedDict[str, str] = OrderedDict()

    def apply(self, event: Mapping[str, Any]) -> None:
        """Takes the next event. A repeat, or one of an unknown type, changes nothing."""
        if not {"id", "source", "type"} <= event.keys():
            raise ValueError("an event of reidd's has an `id`, a `source` and a `type`")
        id, source = int(event["id"]), event["source"]
        if id <= self._last_ids.get(source, 0):
            return
        self._last_ids[source] = id
        if len(self._last_ids) > MAX_SOURCES:
            self._last_ids.popitem(last=False)

        subject, data = event.get("subject", ""), event.get("data", {})
        match event["type"]:
            case "reidd.identity.reassigned" if data["track_key"] in self._tracks:
                self._move(data["track_key"], subject)
            case "reidd.identity.created" | "reidd.identity.matched" | "reidd.identity.reassigned":
                self._add(data["track_key"], Decided(data["camera"], data["track"], subject))
            case "reidd.identity.merged":
                self._merge(data["from"], subject)
            case "reidd.identity.unmerged":
                self._successors.pop(subject, None)
            case "reidd.identity.erased":
                self._erase(subject)
            case "reidd.track.ended" if data["track_key"] in self._tracks:
                track = self._tracks[data["track_key"]]
                track.first, track.last = _time_in(data["first"]), _time_in(data["last"])
                track.next = data.get("next")

    def of(self, camera: str, id: TrackId, time: Time | None = None) -> str | None:
        """Who had a tracker's id at a time, or else most lately. None if that is not known.

        The time matters where an id was reused, or its track was cut as showing two people.
        """
        at = None if time is None else milliseconds(time)
        keys = self._by_name.get(_name(camera, track_id(id) or ""), {})
        if at is None:
            latest = self._tracks[next(reversed(keys))] if keys else None
            return latest.identity if latest and latest.next is None else None
        cut_to = None
        for key in keys:
            track = self._tracks[key]
            if at <= track.last and (track.first <= at or key == cut_to):
                return track.identity
            cut_to = track.next if track.last < at else None
        return None

    def of_key(self, track_key: str) -> str | None:
        """Whose the track with this key is. None if that is not known."""
        track = self._tracks.get(track_key)
        return track.identity if track else None

    def successor(self, identity: str) -> str:
        """The identity that this one was merged into in the end, or else itself."""
        while identity in self._successors:
            identity = self._successors[identity]
        return identity

    def _add(self, key: str, track: Decided) -> None:
        # A new or restored store gives out keys again.
        if key in self._tracks:
            self._remove(key)
        self._tracks[key] = track
        self._by_name.setdefault(_name(track.camera, track.id), {})[key] = None
        self._by_identity.setdefault(track.identity, {})[key] = None
        if len(self._tracks) > self._max_tracks:
            self._remove(next(iter(self._tracks)))

    def _remove(self, key: str) -> None:
        track = self._tracks.pop(key)
        _unlist(self._by_name, _name(track.camera, track.id), key)
        _unlist(self._by_identity, track.identity, key)

    def _move(self, key: str, identity: str) -> None:
        track = self._tracks[key]
        _unlist(self._by_identity, track.identity, key)
        track.identity = identity
        self._by_identity.setdefault(identity, {})[key] = None

    def _merge(self, old: str, new: str) -> None:
        for key in list(self._by_identity.get(old, ())):
            self._move(key, new)
        # A restored store may merge the same two the other way round.
        self._successors[old] = new
        self._successors.pop(new, None)
        if len(self._successors) > self._max_tracks:
            self._successors.popitem(last=False)

    def _erase(self, identity: str) -> None:
        for key in list(self._by_identity.get(identity, ())):
            self._remove(key)
        for old in [old for old in self._successors if self.successor(old) == identity]:
            del self._successors[old]


def _name(camera: str, id: str) -> tuple[str, str]:
    """The daemon takes spellings that differ only by Unicode normalisation for one."""
    return unicodedata.normalize("NFC", camera), unicodedata.normalize("NFC", id)


def _unlist(index: dict[Any, dict[str, None]], entry: object, key: str) -> None:
    del index[entry][key]
    if not index[entry]:
        del index[entry]


def _time_in(text: str) -> int:
    # Python 3.10 does not read the Z.
    return round(datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() * 1000)
