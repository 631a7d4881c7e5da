#!/usr/bin/env python3
"""Fold reidd's events into identities, and print each one's tracks as JSON.

Give it the log's segments, or lines on standard input:

    python3 fold_events.py /var/log/reidd/*.jsonl
    reidd events --json | python3 fold_events.py
"""

import fileinput
import json
from collections import defaultdict
from typing import Any


class Identities:
    """Every identity's tracks, as the events so far have it."""

    def __init__(self) -> None:
        # Ids mean something only within their source, which names one store.
        self.last_id: dict[str, int] = defaultdict(int)
        self.tracks: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)

    def fold(self, event: dict[str, Any]) -> None:
        # Delivery is at least once and in order, so an id already passed is a repeat.
        if int(event["id"]) <= self.last_id[event["source"]]:
            return
        self.last_id[event["source"]] = int(event["id"])

        subject, data = event.get("subject", ""), event.get("data", {})
        match event["type"].removeprefix("reidd.identity."):
            case "created" | "matched" | "reassigned":
                key = data["track_key"]
                if "from" in data:
                    self.tracks[data["from"]].pop(key, None)
                self.tracks[subject][key] = {"camera": data["camera"], "track": data["track"]}
            case "merged":
                self.tracks[subject] |= self.tracks.pop(data["from"], {})
            case "erased":
                self.tracks.pop(subject, None)
            # An expired identity is final: a service would archive it here, and drop it.


def main() -> None:
    identities = Identities()
    with fileinput.input(encoding="utf-8") as lines:
        for line in lines:
            # The last line of a segment may be still on its way.
            if line.endswith("\n"):
                identities.fold(json.loads(line))
    print(json.dumps({who: tracks for who, tracks in identities.tracks.items() if tracks}))


if __name__ == "__main__":
    main()
