"""Whether a replay's stated probabilities came true, judged from its event log alone.

A link is right if, when it is made, no one has more tracks in the identity than the track's own
person. Someone new is right if that person has no other track in a live identity.
"""

import csv
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

Track = tuple[str, str]


class Verdict(NamedTuple):
    kind: str
    stated: float
    right: bool


def people_of(stream: Path, out: Path) -> dict[Track, str]:
    """Each track's person: by the manifest, or in a Market-1501 folder by the file's name."""

    def rows(path: Path) -> list[dict[str, str]]:
        with path.open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    if not stream.is_dir():
        return {(row["camera"], row["track"]): row["person"] for row in rows(stream)}
    crops = rows(out / "assignments.csv")
    return {(row["camera"], row["track"]): Path(row["path"]).name.split("_")[0] for row in crops}


def verdicts(stream: Path, out: Path) -> Iterator[Verdict]:
    people = people_of(stream, out)
    members: defaultdict[str, Counter[str]] = defaultdict(Counter)
    live: Counter[str] = Counter()
    for segment in sorted((out / "events").glob("*.jsonl")):
        for event in map(json.loads, segment.read_text().splitlines()):
            kind, data = event["type"].removeprefix("reidd.identity."), event.get("data", {})
            if kind in ("created", "matched", "reassigned"):
                person, joined = people[data["camera"], data["track"]], members[event["subject"]]
                if "from" in data:
                    members[data["from"]][person] -= 1
                    live[person] -= 1
                right = joined[person] == max(joined.values()) if +joined else live[person] == 0
                yield Verdict(kind, data["probability"], right)
                joined[person] += 1
                live[person] += 1
            elif kind == "merged":
                moved, joined = members.pop(data["from"]), members[event["subject"]]
                right = moved.most_common(1)[0][0] == joined.most_common(1)[0][0]
                yield Verdict(kind, data["probability"], right)
                joined.update(moved)
            elif kind == "expired":
                live.subtract(members.pop(event["subject"]))


def by_fifths(found: list[Verdict]) -> list[str]:
    """For each fifth of the range: the mean stated, the share right, and how many there were."""
    cells = []
    for fifth in range(5):
        within = [it for it in found if min(int(5 * it.stated), 4) == fifth]
        stated, right = sum(it.stated for it in within), sum(it.right for it in within)
        count = len(within)
        cells.append(f"{stated / count:.0%}, {right / count:.0%} ({count:,})" if count else "")
    return cells
