#!/usr/bin/env python3
"""Measures the figures of docs/explanation/performance.md, with reidd and its peer in one run.

Runs on Linux. The comparison needs numpy and onnxruntime.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import replays
import service

# A figure's name, and its value in words.
Figure = tuple[str, str]

PARTS = ["speed", "baseline", "gallery", "service", "large-gallery"]
ROUNDS = 3


def bench(reidd: Path, manifest: Path, *options: str) -> dict[str, float]:
    command = [str(reidd), "bench", str(manifest), "--json", "--duration=1s", *options]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    rates = {key: report[key] for key in ("crops_per_second", "crops_per_cpu_second")}
    return {**rates, **report["stage_microseconds"]}


def has_path(reidd: Path, name: str) -> bool:
    command = [str(reidd), "bench", "--duration=1ms", f"--instructions={name}"]
    return subprocess.run(command, check=False, capture_output=True).returncode == 0


def speed(reidd: Path, manifest: Path, model: Path, work: Path) -> Iterator[Figure]:
    """The peer is timed around every run of reidd, since a shared host's speed drifts."""
    from peer import Peer

    peer = Peer(model)
    variants = {"one worker": [], "one worker, batches of 1": ["--batch=1"]}
    for name in ("avx2", "portable"):
        if has_path(reidd, name):
            variants[f"one worker, {name} path"] = [f"--instructions={name}"]
    rates: dict[str, list[tuple[float, float]]] = {}
    peer_rates = [peer.rate()]
    scaling: list[float] = []
    stages: list[dict[str, float]] = []

    def record(name: str, rate: float) -> None:
        peer_rates.append(peer.rate())
        rates.setdefault(name, []).append((rate, rate / max(peer_rates[-2:])))

    for _ in range(ROUNDS):
        for name, options in variants.items():
            one = bench(reidd, manifest, "--workers=1", *options)
            record(f"Bytes to embedding, {name}", one["crops_per_cpu_second"])
            if not options:
                two = bench(reidd, manifest, "--workers=2")
                scaling.append(two["crops_per_second"] / one["crops_per_second"])
                stages.append(one)
        record("A whole replay", replays.whole(reidd, manifest, work))

    rate = statistics.median(peer_rates)
    yield "The peer", f"{rate:.0f} crops a CPU second, in batches of {peer.batch}"
    for name, pairs in rates.items():
        rate, ratio = (statistics.median(values) for values in zip(*pairs, strict=True))
        yield name, f"{rate:.0f} crops a CPU second, {ratio:.1f}x the peer"
    times = [
        f"{statistics.median(run[stage] for run in stages):.0f}"
        for stage in ("decode", "describe", "project")
    ]
    yield "Decode, describe, project", f"{', '.join(times)} µs a crop"
    yield "Two workers against one", f"{statistics.median(scaling):.2f}x"


def baseline(reidd: Path, other: Path | None, manifest: Path, work: Path) -> Iterator[Figure]:
    """The two builds take turns."""
    if other is None:
        return

    def embedding(build: Path) -> float:
        return bench(build, manifest, "--workers=1")["crops_per_cpu_second"]

    def replay(build: Path) -> float:
        return replays.whole(build, manifest, work)

    for name, rate, rounds in (("Bytes to embedding", embedding, 9), ("A whole replay", replay, 5)):
        ratio = statistics.median(rate(reidd) / rate(other.resolve()) for _ in range(rounds))
        yield f"{name}, against the other build", f"{ratio:.2f}x"


def gallery(reidd: Path, manifest: Path, size: int, work: Path) -> Iterator[Figure]:
    tracks = replays.read_tracks(manifest)
    before, large, after = (
        replays.steady(reidd, tracks, identities, work) for identities in (100, size, 100)
    )
    ratio = large.rate / statistics.mean([before.rate, after.rate])
    yield (
        f"Replay with {size:,} live identities",
        (
            f"{large.rate:.0f} crops a CPU second, {ratio:.2f} of the rate with 100; "
            f"{large.live:,} were live, in {large.megabytes:.0f} MB at the peak"
        ),
    )


def daemon(reidd: Path, manifest: Path, work: Path) -> Iterator[Figure]:
    crops = [track[0].read_bytes() for track in replays.read_tracks(manifest)[:2000]]
    quiet = service.footprint(reidd, crops, work / "quiet")
    yield "Start-up, until it listens", f"{1000 * quiet.start_seconds:.0f} ms"
    yield "Idle with 16 folder feeds", f"{100 * quiet.idle_share:.3f}% of one core"
    yield (
        f"Memory with 16 cameras and {quiet.identities:,} identities",
        f"{quiet.megabytes:.0f} MB resident at the peak",
    )
    capacity, delays = service.latency(reidd, crops, work / "busy")
    cuts = statistics.quantiles(delays, n=100)
    yield "Uploads, each a whole track, at full load", f"{capacity:.0f} a second"
    yield (
        "Upload to event at half of that",
        f"median {1000 * cuts[49]:.1f} ms, 99th percentile {1000 * cuts[98]:.1f} ms",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", type=Path, help="a manifest, or Market-1501's bounding_box_test")
    parser.add_argument("peer", type=Path, nargs="?", help="OSNet x0.25 as an ONNX file")
    parser.add_argument("--reidd", type=Path, default=Path("target/release/reidd"))
    parser.add_argument("--baseline", type=Path, help="another build of reidd, to compare with")
    parser.add_argument("--only", choices=PARTS, action="append", help="may be repeated")
    args = parser.parse_args()
    parts = args.only or PARTS
    if "speed" in parts and not (args.peer and args.peer.is_file()):
        parser.error("give the peer's ONNX file, or leave out the comparison with --only")
    if not args.reidd.is_file():
        parser.error(f"{args.reidd} is missing: run `cargo build --release`")

    reidd, stream = args.reidd.resolve(), args.stream.resolve()
    # Beside the binary, because /tmp may be in memory, where commits cost nothing.
    with tempfile.TemporaryDirectory(dir=reidd.parent) as folder:
        work = Path(folder)
        figures = {
            "speed": speed(reidd, stream, args.peer, work),
            "baseline": baseline(reidd, args.baseline, stream, work),
            "gallery": gallery(reidd, stream, 10_000, work),
            "service": daemon(reidd, stream, work),
            "large-gallery": gallery(reidd, stream, 100_000, work),
        }
        print("| Figure | Measured |\n|---|---|")
        for part in parts:
            for name, value in figures[part]:
                print(f"| {name} | {value} |", flush=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        raise SystemExit(f"{error}\n{(error.stderr or b'').decode()}") from error
