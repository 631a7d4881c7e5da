#!/usr/bin/env python3
"""Send a tracker's output to reidd.

Reads MOT text (frame,id,left,top,width,height,...), as most trackers can write it, and the
frames that it refers to. Each frame is sent whole with a box, and reidd cuts the crop out.
In a live tracker, call `send_crop` from the loop instead. Set REIDD_TOKEN if one is needed.

    python3 send_crops.py --camera gate --fps 25 tracks.txt frames/
"""

import argparse
import csv
import json
import os
import sys
import time
import uuid
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

ATTEMPTS = 30


class RefusedError(Exception):
    """reidd will never take this crop. The next one may be fine."""


def send_crop(url: str, camera: str, picture: bytes, **query: object) -> dict[str, Any]:
    """Upload one crop and return its receipt, waiting out a busy or restarting daemon."""
    address = f"{url}/v1/cameras/{quote(camera, safe='')}/crops?{urlencode(query)}"
    # With one key for every attempt, a crop whose reply was lost is not counted twice.
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    if token := os.environ.get("REIDD_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    for _ in range(ATTEMPTS):
        try:
            with urlopen(Request(address, picture, headers), timeout=30) as reply:
                receipt: dict[str, Any] = json.load(reply)
                return receipt
        except HTTPError as error:
            detail = json.load(error)["detail"]
            if error.code in (413, 415, 422):
                raise RefusedError(detail) from None
            if error.code not in (429, 503):
                raise ConnectionError(detail) from None
        except OSError as error:
            detail = str(error)
        time.sleep(1)
    raise ConnectionError(f"gave up on {url}: {detail}")


def read_tracks(file: Path, every: int) -> list[tuple[int, str, str, bool]]:
    """Give (frame, track, box, is last) for every nth box of each track, and for its last."""
    tracks: dict[str, list[tuple[int, str]]] = defaultdict(list)
    with file.open(encoding="utf-8-sig", newline="") as lines:
        for frame, track, *box in filter(any, csv.reader(lines)):
            tracks[track.strip()].append((int(frame), ",".join(box[:4])))
    return sorted(
        (frame, track, box, index == len(boxes) - 1)
        for track, boxes in tracks.items()
        for index, (frame, box) in enumerate(sorted(boxes))
        if index % every == 0 or index == len(boxes) - 1
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Send a tracker's output to reidd.")
    parser.add_argument("tracks", type=Path, help="the tracker's MOT text file")
    parser.add_argument("frames", type=Path, help="a folder of 000001.jpg, 000002.jpg, ...")
    parser.add_argument("--camera", required=True, help="its id in reidd's configuration")
    parser.add_argument("--url", default="http://127.0.0.1:8470")
    parser.add_argument("--fps", type=float, default=25, help="frames a second")
    parser.add_argument("--every", type=int, default=10, help="send every nth box of a track")
    parser.add_argument("--start", type=float, help="Unix time of frame 0 (default: ends now)")
    args = parser.parse_args()

    boxes = read_tracks(args.tracks, args.every)
    start = args.start or time.time() - max((box[0] for box in boxes), default=0) / args.fps
    for frame, track, box, last in boxes:
        name = f"{frame:06}.jpg"
        picture = (args.frames / name).read_bytes()
        query = {"track": track, "time": start + frame / args.fps, "box": box, "ref": name}
        try:
            receipt = send_crop(args.url, args.camera, picture, end=last, **query)
        except RefusedError as refusal:
            print(f"frame {frame}, track {track}: {refusal}", file=sys.stderr)
        else:
            if last:
                print(f"track {track} is {receipt['identity']}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as failure:
        sys.exit(f"error: {failure}")
