#!/usr/bin/env python3
"""Measures what looking for floor maps costs in one zone of many cameras, of which few overlap.

People cross each camera's floor on curved paths, and are shown by a stream's real crops.
"""

import argparse
import json
import math
import random
import subprocess
import tempfile
from pathlib import Path

import streams
from process import children_cpu_seconds
from streams import SECOND, START, Crop, Site
from view_sites import position_of, wardrobes

# Each floor is crossed by someone new this often, who takes this long, in seconds.
ARRIVAL = 5
CROSSING = 10
FRAMES_A_SECOND = 2
RADIUS = 4


def box(bearing: float, x: float, y: float) -> str:
    """From a level camera that is 3 metres up, and 9 metres from the middle of its floor."""
    scale = 800 / (9 + x * math.cos(bearing) + y * math.sin(bearing))
    middle = 640 + scale * (x * math.sin(bearing) - y * math.cos(bearing))
    return position_of([middle - 0.3 * scale, 100 + 1.3 * scale, 0.6 * scale, 1.7 * scale])


def draw(clothes: list[list[Path]], cameras: int, pairs: int, seconds: int) -> Site:
    """Cameras 0 and 1 see one floor, and so on for so many pairs."""
    rng, site = random.Random(0), []
    floors = [[2 * it, 2 * it + 1] for it in range(pairs)]
    floors += [[camera] for camera in range(2 * pairs, cameras)]
    for number, floor in enumerate(floors):
        for walk in range(seconds // ARRIVAL):
            person, wardrobe = f"{number}-{walk}", rng.choice(clothes)
            start = ARRIVAL * (walk + rng.random())
            heading, bend = rng.uniform(0, math.tau), rng.uniform(-3, 3)
            for frame in range(CROSSING * FRAMES_A_SECOND):
                along = 2 * frame / (CROSSING * FRAMES_A_SECOND) - 1
                ahead, aside = RADIUS * along, bend * (1 - along**2)
                x = ahead * math.cos(heading) - aside * math.sin(heading) + rng.gauss(0, 0.04)
                y = ahead * math.sin(heading) + aside * math.cos(heading) + rng.gauss(0, 0.04)
                time = START + round(SECOND * (start + frame / FRAMES_A_SECOND))
                for side, camera in enumerate(floor):
                    half = wardrobe[side * len(wardrobe) // 2 :][: len(wardrobe) // 2]
                    position = box(2.0 * camera, x, y)
                    site.append(Crop(rng.choice(half), f"c{camera:03}", time, person, "", position))
    return site


def replay(reidd: Path, manifest: Path, *options: str) -> tuple[float, list[list[str]]]:
    """The processor's seconds, and the pairs of cameras that got a map."""
    with tempfile.TemporaryDirectory() as out:
        before = children_cpu_seconds()
        command = [str(reidd), "replay", str(manifest), "--out", out, "--json", *options]
        summary = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        return children_cpu_seconds() - before, [it["cameras"] for it in summary["overlaps"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", type=Path, help="a manifest, or a Market-1501 folder")
    parser.add_argument("--reidd", type=Path, default=Path("target/release/reidd"))
    parser.add_argument("--cameras", type=int, default=200)
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=90)
    args = parser.parse_args()
    clothes = [it for it in wardrobes(streams.read(args.stream)) if len(it) > 1]
    site = draw(clothes, args.cameras, args.pairs, args.seconds)
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder, "site.csv")
        streams.write_manifest(site, manifest)
        without, _ = replay(args.reidd, manifest, "--without=overlaps")
        seconds, found = replay(args.reidd, manifest)
    true = [[f"c{2 * it:03}", f"c{2 * it + 1:03}"] for it in range(args.pairs)]
    right = sum(pair in true for pair in found)
    print(f"{len(site)} crops from {args.cameras} cameras")
    print(f"{seconds:.1f} s, which is {seconds / without:.2f} times the time without overlaps")
    print(f"{right} of {args.pairs} true maps, and {len(found) - right} false ones")


if __name__ == "__main__":
    main()
