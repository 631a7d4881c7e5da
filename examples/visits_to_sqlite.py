"""Keeps a SQLite table with one row for each finished visit.

    python examples/visits_to_sqlite.py visits.db --follow

The row and the position in the events are saved in one transaction, so it can be stopped at any time.
A visit's row is deleted when its person is forgotten.
"""

import argparse
import sqlite3
from contextlib import closing
from typing import Any

import reidd

SCHEMA = """
CREATE TABLE IF NOT EXISTS visits (
    identity TEXT PRIMARY KEY, first TEXT, last TEXT, entrance TEXT, sightings INTEGER
);
CREATE TABLE IF NOT EXISTS position (row INTEGER PRIMARY KEY, source TEXT, id TEXT);
"""


def apply(db: sqlite3.Connection, event: dict[str, Any]) -> None:
    if event["type"] == "reidd.visit.ended":
        visit = event["data"]
        entrance = visit["sightings"][0]["camera"] if visit["sightings"] else None
        row = (event["subject"], visit["first"], visit["last"], entrance, visit["sighting_count"])
        db.execute("INSERT OR REPLACE INTO visits VALUES (?, ?, ?, ?, ?)", row)
    elif event["type"] == "reidd.identity.erased":
        db.execute("DELETE FROM visits WHERE identity = ?", [event["subject"]])
    else:
        return
    db.execute("INSERT OR REPLACE INTO position VALUES (1, :source, :id)", event)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database")
    parser.add_argument("--url", default="http://127.0.0.1:8470")
    parser.add_argument("--follow", action="store_true", help="wait for more visits")
    args = parser.parse_args()
    with closing(sqlite3.connect(args.database)) as db:
        db.executescript(SCHEMA)
        saved = db.execute("SELECT source, id FROM position").fetchone()
        after = {"source": saved[0], "id": saved[1]} if saved else None
        for event in reidd.Client(args.url).events(after, follow=args.follow):
            with db:
                apply(db, event)


if __name__ == "__main__":
    main()
