#!/usr/bin/env python3
"""Fits the weights by which reports allow for missed and wrong links.

Run it again whenever the decision rule is refitted. crates/core/src/report/estimate.rs says what is
fitted, and works out the same numbers in the same order.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import log, log1p
from pathlib import Path
from typing import Any

import numpy as np
import streams
from numpy.typing import NDArray
from sites import Kind, commonest, replay, stream_kinds
from stream_sites import joined, most_seen_first
from streams import Site

MOST_CROPS, MOST_CROWD, MOST_TRACKS, SUREST = 8, 300, 32, 0.9999
# Each kind of site counts alike, unless it has fewer people than this.
FEWEST_PEOPLE = 200
RIDGE = 0.001
# What some kinds count for beside the rest. A home has few people, so each error shows.
WORTH = {"seen-once": 0.15, "one-camera": 0.3, "two-cameras": 0.3, "home": 2}


@dataclass
class Track:
    camera: str
    novelty: float
    crowd: float
    crops: float = 0
    # In seconds.
    first: float = 0
    last: float = 0
    person: str = ""
    identity: str = ""


@dataclass
class Question:
    """The cases of one of the four chances, each with its true answer and its kind of site."""

    numbers: list[list[float]] = field(default_factory=list)
    answers: list[bool] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)

    def add(self, numbers: list[float], answer: bool, kind: str) -> None:
        self.numbers.append([1, *numbers])
        self.answers.append(answer)
        self.kinds.append(kind)

    def chances(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(1 / (1 + np.exp(-np.array(self.numbers) @ weights)))

    def fit(self, people: dict[str, int]) -> NDArray[np.float64]:
        """Logistic regression, by Newton's method."""
        numbers, answers = np.array(self.numbers), np.array(self.answers)
        worth = np.array([1 / max(people[kind], FEWEST_PEOPLE) for kind in self.kinds])
        worth *= [WORTH.get(kind.split()[0], 1) for kind in self.kinds]
        weights = np.zeros(numbers.shape[1])
        for _ in range(30):
            chances = self.chances(weights)
            slope = numbers.T @ (worth * (chances - answers)) + RIDGE * weights
            bend = (numbers.T * worth * chances * (1 - chances)) @ numbers
            weights -= np.linalg.solve(bend + RIDGE * np.eye(len(weights)), slope)
        return weights


def other_kinds(stream: Site) -> dict[str, Kind]:
    """Sites where few come back, which the usual kinds lack."""

    def seen_by(*cameras: str) -> Site:
        return [crop for crop in stream if crop.camera in cameras]

    cameras = sorted({crop.camera for crop in stream})
    firsts = [tracks[0] for tracks in most_seen_first(stream)]
    return {
        "seen-once": Kind(lambda: [joined(firsts[it::6]) for it in range(6)]),
        "one-camera": Kind(lambda: [seen_by(it) for it in cameras]),
        "two-cameras": Kind(lambda: [seen_by(*it) for it in zip(cameras[::2], cameras[1::2])]),
    }


def tracks_of(site: Site, assignments: list[dict[str, str]], events: list[Any]) -> list[Track]:
    """In order of their start."""
    tracks: dict[str, Track] = {}
    live: set[str] = set()
    for event in events:
        kind, data = event["type"].rsplit(".")[-1], event["data"]
        if kind in ("created", "matched"):
            new = data["probability"] if kind == "created" else 1 - data["probability"]
            new = min(max(new, 1 - SUREST), SUREST)
            crowd = log1p(min(len(live), MOST_CROWD))
            tracks[data["track_key"]] = Track(data["camera"], log(new / (1 - new)), crowd)
        if kind in ("created", "reassigned"):
            live.add(event["subject"])
        elif kind in ("merged", "expired"):
            live.discard(data.get("from", event["subject"]))

    by_path = {crop.path: crop for crop in site}
    crops: defaultdict[str, Site] = defaultdict(list)
    for line in assignments:
        if line["identity"]:
            crops[line["track_key"]].append(by_path[Path(line["path"])])
            tracks[line["track_key"]].identity = line["identity"]
    for key, own in crops.items():
        track, times = tracks[key], [crop.time / streams.SECOND for crop in own]
        track.first, track.last = min(times), max(times)
        track.crops = log(min(len(own), MOST_CROPS))
        track.person = commonest(crop.person for crop in own)
    return sorted((tracks[key] for key in crops), key=lambda track: track.first)


def size(count: int) -> float:
    return log(min(count, MOST_TRACKS))


def gap(before: list[Track], track: Track) -> float:
    return log1p(max(track.first - max(it.last for it in before), 0) / 60)


def cases(tracks: list[Track], camera: str) -> Iterator[tuple[str, list[float], bool]]:
    """Each question that a site raises, or one camera of it, with its numbers and true answer."""
    identities: defaultdict[str, list[Track]] = defaultdict(list)
    firsts: dict[str, Track] = {}
    lasts: defaultdict[str, float] = defaultdict(float)
    for track in tracks:
        identities[track.identity].append(track)
        if camera in ("", track.camera):
            firsts.setdefault(track.person, track)
            lasts[track.person] = max(lasts[track.person], track.last)
    for whole in identities.values():
        seen = [track for track in whole if camera in ("", track.camera)]
        for start, own in enumerate(seen):
            is_first, known = firsts[own.person] is own, [own.crowd, own.crops]
            if start == 0:
                elsewhere = own.camera != whole[0].camera
                yield "first", [whole[0].novelty, size(len(whole)), *known, elsewhere], is_first
            else:
                yield "later", [own.novelty, gap(seen[:start], own), *known], is_first
            if is_first:
                yield from endings(seen, start, lasts[own.person])


def endings(seen: list[Track], start: int, last: float) -> Iterator[tuple[str, list[float], bool]]:
    """Follows someone along an identity until they have left, which they did at `last`."""
    for place in range(start, len(seen) - 1):
        following, so_far = seen[place + 1], size(place - start + 1)
        between, rest = gap(seen[: place + 1], following), size(len(seen) - 1 - place)
        numbers = [following.novelty, between, following.crowd, so_far, start == 0, rest]
        yield "parts", numbers, last < following.first
        if last < following.first:
            return
    numbers = [size(len(seen) - start), seen[-1].crowd, seen[-1].crops]
    yield "ends", numbers, last <= max(track.last for track in seen)


def fit(sites: list[tuple[str, list[Track]]], by_camera: bool) -> tuple[dict[str, Any], float]:
    """The weights, and the root mean square over the kinds of site of their error in people."""
    questions = {name: Question() for name in ("first", "later", "parts", "ends")}
    people: defaultdict[str, int] = defaultdict(int)
    for kind, tracks in sites:
        for camera in sorted({track.camera for track in tracks}) if by_camera else [""]:
            for name, numbers, answer in cases(tracks, camera):
                questions[name].add(numbers, answer, kind)
                people[kind] += answer and name in ("first", "later")
    weights = {name: question.fit(people) for name, question in questions.items()}

    errors = dict.fromkeys(people, -1.0)
    for name in ("first", "later"):
        for kind, chance in zip(questions[name].kinds, questions[name].chances(weights[name])):
            errors[kind] += chance / people[kind]
    print("By camera:" if by_camera else "By site:")
    print(", ".join(f"{kind} {error:+.0%}" for kind, error in errors.items()))
    rounded = {name: values.round(3).tolist() for name, values in weights.items()}
    return rounded, float(np.sqrt(np.mean(np.square(list(errors.values())))))


def main() -> None:
    root = Path(__file__).resolve().parent.parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="Market-1501's training folder, or a manifest")
    parser.add_argument("--reidd", default=str(root / "target/release/reidd"))
    parser.add_argument("--out", type=Path, default=root / "models/headcount.json")
    parser.add_argument(
        "--model", action="append", default=[], help="a better model, to fit on too"
    )
    args = parser.parse_args()

    stream, sites = streams.read(args.train), []
    for model in ["bundled", *args.model]:
        for name, kind in (stream_kinds(stream) | other_kinds(stream)).items():
            label = name if model == "bundled" else f"{name} by {Path(model).stem}"
            for site in kind.build():
                results = replay([args.reidd, "replay", f"--model={model}"], site, kind.gallery)
                sites.append((label, tracks_of(site, *results)))
    (on_site, error), (on_camera, _) = fit(sites, False), fit(sites, True)
    fitted = {"site": on_site, "camera": on_camera, "shared_error": round(error, 3)}
    args.out.write_text(json.dumps(fitted, indent=1) + "\n")


if __name__ == "__main__":
    main()
