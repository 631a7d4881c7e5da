#!/usr/bin/env python3
"""Give a tracker's recorded boxes their identities. It needs the wheel, and no daemon.

Reads MOT text (frame,id,left,top,width,height,...), as most trackers can write it, and the
frames that it refers to. Prints each box again with its identity, as reidd has it at the end.

    python3 identify_tracks.py --camera gate --fps 25 tracks.txt frames/
"""

import argparse
import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import reidd
from PIL import Image


def read_boxes(file: Path) -> dict[int, list[list[str]]]:
    """Each frame's rows of id, left, top, width and height."""
    frames: dict[int, list[list[str]]] = defaultdict(list)
    with file.open(encoding="utf-8-sig", newline="") as lines:
        for frame, *rest in filter(any, csv.reader(lines, skipinitialspace=True)):
            frames[int(frame)].append(rest[:5])
    return dict(sorted(frames.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description="Give a tracker's boxes their identities.")
    parser.add_argument("tracks", type=Path, help="the tracker's MOT text file")
    parser.add_argument("frames", type=Path, help="a folder of 000001.jpg, 000002.jpg, ...")
    parser.add_argument("--camera", default="camera", help="a name for the camera")
    parser.add_argument("--fps", type=float, default=25, help="frames a second")
    args = parser.parse_args()
    if not args.fps > 0:
        parser.error("--fps must be above 0")

    frames, recording = read_boxes(args.tracks), reidd.Recording(colours="rgb")
    for number, rows in frames.items():
        with Image.open(args.frames / f"{number:06}.jpg") as picture:
            frame = np.asarray(picture.convert("RGB"))
        ids, boxes = [row[0] for row in rows], [list(map(float, row[1:])) for row in rows]
        recording.update(args.camera, frame, tlwh=boxes, ids=ids, time=number / args.fps)

    # Frames with no boxes were skipped, so the recording numbers the others differently.
    numbers = list(frames)
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(["frame", "track", "x", "y", "w", "h", "identity"])
    for box in recording.finish():
        out.writerow([numbers[box.frame - 1], box.track, box.x, box.y, box.w, box.h, box.identity])


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, reidd.Error) as failure:
        sys.exit(f"error: {failure}")
