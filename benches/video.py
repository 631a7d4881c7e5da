#!/usr/bin/env python3
"""Measures the figures of docs/how-to/video.md, and the video table of docs/how-to/sizing.md.

It needs Linux, ffmpeg, SciPy, OpenCV, `supervision<0.28` and onnxruntime, whose library it lends
to reidd. It fails if a figure is below its floor.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime  # type: ignore[import-untyped]
from accuracy import table
from process import children_cpu_seconds, cpu_seconds
from scoring import Tally, percent
from streams import read_csv
from video_peer import Box, Loop

TABLES = ["identities", "speed", "sizing"]
ROUNDS = 3
LEAST_IDF1 = 75
LEAST_RATIO = 1.6
# The overlap that makes a box a marked person's.
SAME_BOX = 0.5
EVERY_FRAME = "--fps=60"
# A camera's second stream and its main one: size, frames a second and bits a second.
STREAMS = [("640x480", 15, "500k"), ("1920x1080", 25, "4M")]
LIVE_SECONDS = 30


def read_boxes(path: Path, name: str) -> list[Box]:
    """Each box's identity is from the column `name`."""

    def box(row: dict[str, str]) -> Box:
        x, y, w, h = (float(row[side]) for side in "xywh")
        return Box(int(row["frame"]), (x, y, x + w, y + h), row[name] or f"track {row['track']}")

    return [box(row) for row in read_csv(path)]


def overlap(a: Box, b: Box) -> float:
    def size(left: float, top: float, right: float, bottom: float) -> float:
        return max(right - left, 0) * max(bottom - top, 0)

    pairs = list(zip(a.corners, b.corners, strict=True))
    shared = size(max(pairs[0]), max(pairs[1]), min(pairs[2]), min(pairs[3]))
    return shared / (size(*a.corners) + size(*b.corners) - shared)


def score(boxes: list[Box], marked: list[Box]) -> Tally:
    """Each box that overlaps a marked one counts once."""
    frames: defaultdict[int, list[Box]] = defaultdict(list)
    for person in marked:
        frames[person.frame].append(person)
    sightings = []
    for box in boxes:
        overlaps = [(overlap(box, person), person.identity) for person in frames[box.frame]]
        best, name = max(overlaps, default=(0, ""))
        if best >= SAME_BOX:
            sightings.append((name, box.identity))
    tally = Tally()
    tally.add_site(sightings)
    return tally


def ffmpeg(*words: object) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-loglevel", "error", "-y", *map(str, words)], check=True)


@dataclass(frozen=True)
class Bench:
    reidd: Path
    video: Path
    marked: Path
    yolox: Path
    loop: Loop
    work: Path

    def replay(self, *options: str) -> tuple[list[Box], int, float]:
        """As `Loop.run`. The time includes starting up, ffmpeg, matching and commits."""
        before, out = children_cpu_seconds(), self.work / "out"
        words = [self.reidd, "replay", self.video, "--detector", self.yolox, "--out", out, "--json"]
        done = subprocess.run([*map(str, words), *options], check=True, stdout=subprocess.PIPE)
        frames, seconds = json.loads(done.stdout)["frames"], children_cpu_seconds() - before
        return read_boxes(out / "boxes.csv", "identity"), frames, seconds

    def identities(self) -> bool:
        marked = read_boxes(self.marked, "person")
        runs = {
            "reidd, at 7 frames a second": self.replay(),
            "reidd, on every frame": self.replay(EVERY_FRAME),
            "ByteTrack alone, on every frame": self.loop.run(self.video),
        }
        tallies = [score(boxes, marked) for boxes, _, _ in runs.values()]
        all_frames = max(frames for _, frames, _ in runs.values())
        rows: list[list[object]] = []
        for (name, (_, frames, _)), it in zip(runs.items(), tallies, strict=True):
            found = percent(it.sightings * all_frames, len(marked) * frames)
            rows.append([name, it.idf1(), it.precision(), it.identities, f"{found:.0f}%"])
        table(["", "IDF1", "Pair precision", "Identities", "Marked boxes found"], rows)
        return min(it.idf1() for it in tallies[:2]) >= LEAST_IDF1

    def speed(self) -> bool:
        ours, theirs = [], []
        for _ in range(ROUNDS):
            _, frames, seconds = self.replay(EVERY_FRAME)
            _, their_frames, their_seconds = self.loop.run(self.video)
            if frames != their_frames:
                raise SystemExit(f"reidd took {frames} frames, and the loop {their_frames}")
            ours.append(frames / seconds)
            theirs.append(frames / their_seconds)
        ratio = statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
        rates = [f"{statistics.median(it):.1f}" for it in (ours, theirs)]
        header = ["reidd's frames a CPU second", "The Python loop's", "Ratio"]
        table(header, [[*rates, f"{ratio:.2f}"]])
        return ratio >= LEAST_RATIO

    def sizing(self) -> bool:
        # The median of frames that are far apart is the scene with no one in it.
        scene = self.work / "scene.png"
        ffmpeg("-i", self.video, "-vf", "fps=1/2,tmedian=15", "-frames:v", 1, scene)
        inputs = {"busy": ["-i", self.video], "empty": ["-loop", 1, "-i", scene]}
        rows: list[list[object]] = []
        for size, rate, bits in STREAMS:
            for name, source in inputs.items():
                clip = self.work / "clip.mp4"
                filters = f"scale={size},fps={rate},format=yuv420p,noise=alls=4:allf=t"
                encoding = ["-c:v", "libx264", "-preset", "superfast", "-bf", 0, "-b:v", bits]
                ffmpeg(*source, "-t", LIVE_SECONDS + 10, "-vf", filters, *encoding, clip)
                share, frames = self.live(clip)
                dropped = percent(frames["dropped"], sum(frames.values()))
                cells = [f"{share:.1%}", f"{0.5 / share:.1f}", f"{dropped:.0f}%"]
                rows.append([f"{size} at {rate} a second, {name}", *cells])
        table(["H.264", "Of a core", "Cameras a core, at half load", "Frames dropped"], rows)
        return True

    def live(self, clip: Path) -> tuple[float, dict[str, int]]:
        """The share of a core that a daemon and its ffmpeg take for one camera, and its frames."""
        config = Path(tempfile.mkdtemp(dir=self.work)) / "reidd.yaml"
        keys = {
            "state_dir": "state",
            "listen": "127.0.0.1:0",
            "detector": {"model": str(self.yolox), "format": "yolox"},
            "cameras": [{"id": "yard", "video": {"url": str(clip)}}],
        }
        config.write_text(json.dumps(keys))
        command = [str(self.reidd), "run", "--config", str(config)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                url = next(it for it in daemon.stderr or [] if "listening on" in it).split()[-1]
                while not frames_of(url)["detected"]:
                    time.sleep(0.5)
                child = subprocess.check_output(["pgrep", "--parent", str(daemon.pid)])
                ids = [daemon.pid, int(child)]
                before = sum(map(cpu_seconds, ids))
                time.sleep(LIVE_SECONDS)
                return (sum(map(cpu_seconds, ids)) - before) / LIVE_SECONDS, frames_of(url)
            finally:
                daemon.terminate()


def frames_of(url: str) -> Any:
    with urllib.request.urlopen(f"{url}/v1/status") as reply:
        return json.load(reply)["cameras"][0]["frames"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="PETS 2009 S2L1: OpenCV's sample vtest.avi")
    parser.add_argument("marked", type=Path, help="its boxes: frame,track,x,y,w,h,person")
    parser.add_argument("yolox", type=Path, help="YOLOX-Nano, as ONNX")
    parser.add_argument("osnet", type=Path, help="OSNet x0.25, as ONNX")
    parser.add_argument("--reidd", type=Path, default=Path("target/release/reidd"))
    parser.add_argument("--only", choices=TABLES, action="append", help="may be repeated")
    args = parser.parse_args()
    runtime = Path(onnxruntime.__file__).with_name("capi")
    os.environ["ORT_DYLIB_PATH"] = str(next(runtime.glob("libonnxruntime.so*")))
    paths = [it.resolve() for it in (args.reidd, args.video, args.marked, args.yolox)]
    reidd, video, marked, yolox = paths
    with tempfile.TemporaryDirectory(dir=reidd.parent) as folder:
        bench = Bench(reidd, video, marked, yolox, Loop(yolox, args.osnet), Path(folder))
        short = [name for name in args.only or TABLES if not getattr(bench, name)()]
    if short:
        raise SystemExit(f"below the floor: {', '.join(short)}")


if __name__ == "__main__":
    main()
