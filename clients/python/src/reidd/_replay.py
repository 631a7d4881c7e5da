"""Recordings with no daemon: each call runs `reidd replay` and reads what it wrote."""

import csv
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ._errors import Error, log

FileName = str | os.PathLike[str]


class Box(NamedTuple):
    """One person in one frame. `pandas.DataFrame(boxes)` makes a table of a list of these."""

    camera: str
    # Among the camera's frames, from 1.
    frame: int
    x: int
    y: int
    w: int
    h: int
    track: str
    # The final one. None if the track gave no usable crop.
    identity: str | None


def _command() -> str:
    beside_python = shutil.which("reidd", path=sysconfig.get_path("scripts"))
    found = shutil.which(os.environ.get("REIDD") or beside_python or "reidd")
    if not found:
        remedy = "install the wheel, put the command on the PATH, or name it in REIDD"
        raise Error(f"the reidd command was not found: {remedy}", "no_command")
    return found


def run_replay(
    inputs: Sequence[FileName], out: FileName, flags: list[str], table: str
) -> list[dict[str, str]]:
    """Gives the rows of one of the tables that the replay wrote."""
    words = [_command(), "replay", f"--out={os.fspath(out)}", *flags, "--", *inputs]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        said = done.stderr.partition("error: ")[2].strip()
        raise Error(said or f"reidd stopped with exit code {done.returncode}", "replay_failed")
    for line in done.stderr.splitlines():
        if " WARN " in line:
            log.warning("reidd: %s", line.partition(" WARN ")[2])
    with (Path(out) / table).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def flags_of(**options: FileName | float | bool | None) -> list[str]:
    """Leaves out those that are None or False."""
    given = {name: value for name, value in options.items() if value not in (None, False)}
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]


def _start(start: datetime | float | str) -> str:
    if isinstance(start, datetime):
        return start.astimezone().isoformat()
    if isinstance(start, str):
        return start
    if start < 0:
        raise ValueError(f"a start is {start}: give the delay of each camera that starts later")
    return f"+{round(start * 1000)}ms"


def replay(
    *videos: FileName,
    start: datetime | str | Mapping[str, datetime | float] | None = None,
    pattern: str | None = None,
    fps: float | None = None,
    detector: FileName | None = None,
    config: FileName | None = None,
    out: FileName | None = None,
    render: bool = False,
    keep: bool = False,
) -> list[Box]:
    """Finds the people in some videos, and gives every box with its final identity.

    The options are those of `reidd replay`. Each video is a camera, named by its file.

    Args:
        start: When all the videos start, or "recorded". Or else, by camera, a datetime or the
            seconds by which it starts later than the rest: `{"gate": 12}`.
        out: A folder in which to keep the events and reports. `render` and `keep` need it.

    Raises:
        Error: The replay failed. The message is the command's.
    """
    if out is None and (render or keep):
        raise TypeError("render= and keep= write files: give out= too")
    flags = flags_of(pattern=pattern, fps=fps, detector=detector, config=config)
    flags += flags_of(render=render, keep=keep)
    if isinstance(start, Mapping):
        flags += [f"--start={camera}={_start(time)}" for camera, time in start.items()]
    elif start is not None:
        flags.append(f"--start={_start(start)}")
    with TemporaryDirectory(prefix="reidd-") as scratch:
        rows = run_replay(videos, out or scratch, flags, "boxes.csv")
    return [_box(row) for row in rows]


def _box(row: dict[str, str]) -> Box:
    frame, x, y, w, h = (int(row[name]) for name in ("frame", "x", "y", "w", "h"))
    return Box(row["camera"], frame, x, y, w, h, row["track"], row["identity"] or None)
