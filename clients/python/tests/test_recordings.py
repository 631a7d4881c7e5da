"""`reidd.replay` and `reidd.Recording`, which need no daemon."""

import csv
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from daemon import BINARY, run
from scenes import Office, boxes

import reidd


@pytest.fixture(autouse=True)
def command(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("REIDD", str(BINARY))


def record(office: Office, cameras: list[str]) -> list[reidd.Box]:
    """Two people pass the lobby, and 20 s later the gate, where they have each other's ids."""
    recording = reidd.Recording()
    for camera in cameras:
        people, start = ([0, 1], 0) if camera == "lobby" else ([1, 0], 20)
        recording.update(camera, None, xyxy=[], ids=[], time=start)
        for frame in range(1, 11):
            # Added to a date, a 32-bit time would lose a minute of precision.
            pixels, time = office.frame(people), np.float32(start + frame / 10)
            recording.update(camera, pixels, xyxy=boxes(2), ids=[1, 2], time=time)  # type: ignore[arg-type]
    return recording.finish()


def test_cameras_may_come_in_any_order_with_times_from_zero(office: Office) -> None:
    found = record(office, ["gate", "lobby"])
    assert found[0] == ("gate", 2, 0, 0, 48, 128, "1", found[0].identity)
    assert len(found) == 40
    tracks = {(box.camera, box.track, box.identity) for box in found}
    identities = {(camera, track): identity for camera, track, identity in tracks}
    assert len(tracks) == 4 and None not in identities.values()
    assert identities["lobby", "1"] == identities["gate", "2"] != identities["gate", "1"]
    assert sorted(record(office, ["lobby", "gate"])) == sorted(found)


def test_a_box_that_makes_no_crop_has_its_tracks_identity_if_there_is_one(office: Office) -> None:
    recording, tiny = reidd.Recording(), [0, 0, 3, 3]
    assert recording.finish() == []
    recording.update("gate", office.frame([0]), xyxy=[tiny, tiny], ids=[1, 2], time=0)
    recording.update("gate", office.frame([0]), xyxy=boxes(1), ids=[1], time=0.1)
    first, lost, second = recording.finish()
    assert first.identity == second.identity is not None and lost.identity is None


def test_the_commands_complaint_is_raised() -> None:
    with pytest.raises(reidd.Error, match=r"^cannot use -absent\.mp4"):
        reidd.replay("-absent.mp4")


def test_a_wrong_command_or_start_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(ValueError, match="a start is -5"):
        reidd.replay("gate.mp4", start={"gate": -5})
    monkeypatch.setenv("REIDD", "absent/reidd")
    with pytest.raises(reidd.Error, match="was not found"):
        reidd.replay("gate.mp4")


@pytest.mark.skipif("REIDD_PETS_FRAMES" not in os.environ, reason="needs ffmpeg and REIDD_DATA")
def test_videos_give_what_the_command_does(tmp_path: Path) -> None:
    videos = [tmp_path / "a.avi", tmp_path / "b.avi"]
    frames = Path(os.environ["REIDD_PETS_FRAMES"]) / "%06d.jpg"
    for video in videos:
        words = ["ffmpeg", "-v", "error", "-r", "10", "-i", str(frames), "-t", "2", "-c", "copy"]
        subprocess.run([*words, str(video)], check=True)
    detector = Path(os.environ["REIDD_DATA"]) / "networks/yolox-nano.onnx"
    found = reidd.replay(*videos, detector=detector, start={"b": 20})
    run("replay", *videos, "--detector", detector, "--start=b=+20s", "--out", tmp_path)
    with (tmp_path / "boxes.csv").open() as file:
        expected = list(csv.reader(file))[1:]
    assert [list(map(str, box)) for box in found] == expected and len(found) > 50
