"""Whole programs that use the client."""

import csv
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from daemon import BINARY, PATIENCE, REPOSITORY, Daemon, wait_for
from PIL import Image
from scenes import HEIGHT, WIDTH, Office

import reidd


def python(*words: object) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "PYTHONPATH": str(REPOSITORY / "clients/python/src")}
    command = [sys.executable, *map(str, words)]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=PATIENCE, check=True
    )


def test_tracks_end_when_python_exits(daemon: Daemon) -> None:
    python(
        "-c",
        f"""
import numpy, reidd
camera = reidd.Camera("lobby", reidd.Client({daemon.url!r}))
frame = numpy.random.default_rng(0).integers(256, size=(128, 48, 3), dtype="uint8")
camera.update(frame, xyxy=[[0, 0, 48, 128]], ids=[1])
""",
    )
    assert [track["crops"] for track in daemon.ended()] == [1]


def test_the_example_labels_a_trackers_boxes(
    tmp_path: Path, office: Office, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("REIDD", str(BINARY))
    folder, rows = tmp_path, ["2,9,900,900,20,50,0.9,-1,-1,-1"]
    for number in range(1, 9):
        Image.fromarray(office.frame([0, 1])[:, :, ::-1]).save(folder / f"{number:06}.jpg")
        for id, left in [(7, 0), (8, 2 * WIDTH)]:
            rows.append(f"{number},{id},{left},0,{WIDTH},{HEIGHT},0.9,-1,-1,-1")
    (folder / "tracks.txt").write_bytes("\r\n".join([*rows, "", ""]).encode("utf-8-sig"))

    script = REPOSITORY / "examples/identify_tracks.py"
    done = python(script, "--camera=lobby", folder / "tracks.txt", folder)
    printed = [(row["track"], row["identity"]) for row in csv.DictReader(done.stdout.splitlines())]
    decided = {row for row in printed if row[1]}
    assert len(decided) == len({identity for _, identity in decided}) == 2
    assert sorted(printed) == sorted([*list(decided) * 8, ("9", "")])


def test_the_example_keeps_a_row_for_each_visit(daemon: Daemon, office: Office) -> None:
    daemon.reload(gallery={"retention": "2s"})
    with reidd.Camera("lobby", reidd.Client(daemon.url)) as camera:
        for step in range(4):
            boxes = [[step + left, 0, step + left + WIDTH - 4, HEIGHT] for left in (0, 2 * WIDTH)]
            camera.update(office.frame([0, 1]), xyxy=boxes, ids=[1, 2])
    wait_for("both visits to end", lambda: len(daemon.events("visit.ended")) == 2)
    visitors = sorted(event["subject"] for event in daemon.events("visit.ended"))

    def rows() -> list[tuple[str, str]]:
        database = daemon.folder / "visits.db"
        python(REPOSITORY / "examples/visits_to_sqlite.py", database, "--url", daemon.url)
        with closing(sqlite3.connect(database)) as db:
            return db.execute("SELECT identity, entrance FROM visits ORDER BY 1").fetchall()

    assert rows() == rows() == [(visitor, "lobby") for visitor in visitors]
    daemon.json(f"/v1/identities/{visitors[0]}", "DELETE")
    assert rows() == [(visitors[1], "lobby")]
