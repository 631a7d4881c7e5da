#!/usr/bin/env python3
"""Measures the tables of docs/how-to/networks.md.

It needs NumPy, Pillow, SciPy and onnxruntime, whose library it lends to reidd.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
import streams
from accuracy import table
from PIL import Image
from sites import Kind, measure, stream_kinds, video_kinds

TABLES = ["sites", "fitting", "thinning", "python"]
SAMPLE = 200
ROUNDS = 7
# As `--input` has them: the colour order, and the mean and deviation of 0 to 255.
FEEDING = {
    "torchreid": ([0, 1, 2], [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]),
    "intel": ([2, 1, 0], [0.0] * 3, [1.0] * 3),
}


@dataclass(frozen=True)
class Network:
    name: str
    onnx: Path
    feeding: str


@dataclass(frozen=True)
class Bench:
    reidd: Path
    train: Path
    kinds: dict[str, Kind]
    networks: list[Network]
    sample: streams.Site
    work: Path

    def run(self, *words: object) -> Any:
        command = [str(self.reidd), *map(str, words), "--json"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def imported(self, network: Network) -> Path:
        model = self.work / network.name
        if not model.exists():
            self.run("import", network.onnx, "--input", network.feeding, "--out", model)
        return model

    def fitted(self, command: str, base: object) -> Path:
        model = self.work / "fitted"
        self.run(command, self.train, "--model", base, "--out", model)
        return model

    def score(self, kind: str, model: object, *options: str) -> str:
        command = [str(self.reidd), "replay", f"--model={model}", *options]
        final = measure(command, self.kinds[kind]).final
        return f"{final.idf1()} / {final.precision()}"

    def timed(self, model: object) -> Any:
        manifest = self.work / "sample.csv"
        streams.write_manifest(self.sample, manifest)
        return self.run("bench", manifest, "--model", model, "--workers=1", "--duration=1s")

    def sites(self) -> None:
        site_model = self.work / "site"
        self.run("adapt", self.train, "--out", site_model)
        models: dict[str, object] = {"Bundled": "bundled", "A site model": site_model}
        models |= {network.name: self.imported(network) for network in self.networks}
        costs = [1000 / self.timed(it)["crops_per_cpu_second"] for it in models.values()]
        rows: list[list[object]] = [
            [f"`{kind}`", *(self.score(kind, it) for it in models.values())] for kind in self.kinds
        ]
        table(["Site", *models], [*rows, ["Milliseconds a crop", *(f"{it:.2f}" for it in costs)]])

    def fitting(self) -> None:
        def row(network: Network) -> list[object]:
            base = self.imported(network)
            return [network.name, *(self.score("busy", self.fitted(it, base)) for it in commands)]

        commands = ["adapt", "train"]
        table(["On `busy`, after", *(f"`{it}`" for it in commands)], map(row, self.networks))

    def thinning(self) -> None:
        def row(network: Network) -> list[object]:
            model, manifest = self.imported(network), self.work / "pets.csv"
            streams.write_manifest(self.kinds["pets-tracked"].build()[0], manifest)
            report = self.run("replay", manifest, "--model", model, "--out", self.work / "out")
            scores = (self.score("pets-tracked", model, *it) for it in ([], ["--every-crop"]))
            return [network.name, f"{1 - report['thinned'] / report['crops']:.0%}", *scores]

        header = ["On `pets-tracked`", "Crops described", "Thinned", "With every crop"]
        table(header, map(row, self.networks))

    def python(self) -> None:
        header = ["Against Python", "Least cosine", "Speed from JPEG", "Against its network alone"]
        table(header, map(self.against_python, self.networks))

    def against_python(self, network: Network) -> list[object]:
        """reidd's time includes decoding, resizing and scaling. Python is timed with and without."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        session = onnxruntime.InferenceSession(str(network.onnx), options)
        port = session.get_inputs()[0].name
        model, whole, bare = self.imported(network), [], []
        for _ in range(ROUNDS):
            start = time.thread_time()
            inputs = [{port: pixels(crop.path, network.feeding)} for crop in self.sample]
            prepared = time.thread_time()
            theirs = np.concatenate([session.run(None, it)[0] for it in inputs])
            end = time.thread_time()
            our_seconds = len(inputs) / self.timed(model)["crops_per_cpu_second"]
            whole.append((end - start) / our_seconds)
            bare.append((end - prepared) / our_seconds)
        out = self.work / "rows.npy"
        self.run("describe", *(crop.path for crop in self.sample), "--model", model, "--out", out)
        ours = np.load(out)
        lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
        cosines = (ours * theirs).sum(axis=1) / lengths
        ratios = [f"{statistics.median(it):.2f}" for it in (whole, bare)]
        return [network.name, f"{cosines.min():.4f}", *ratios]


def pixels(path: Path, feeding: str) -> Any:
    order, mean, deviation = FEEDING[feeding]
    picture = Image.open(path).convert("RGB").resize((128, 256), Image.Resampling.BILINEAR)
    scaled = (np.asarray(picture)[..., order] - mean) / deviation
    return np.ascontiguousarray(scaled.transpose(2, 0, 1)[None], np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="as for accuracy.py")
    parser.add_argument("test", type=Path)
    parser.add_argument(
        "--video", type=Path, nargs=2, metavar=("SEQUENCES", "BOXES"), required=True
    )
    parser.add_argument("--osnet", type=Path, help="OSNet x0.25, as ONNX")
    parser.add_argument("--retail", type=Path, help="retail-0286, as ONNX")
    parser.add_argument("--reidd", type=Path, default=Path("target/release/reidd"))
    parser.add_argument("--only", choices=TABLES, action="append", help="may be repeated")
    args = parser.parse_args()
    library = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))
    os.environ.setdefault("ORT_DYLIB_PATH", str(library))
    given = [("OSNet x0.25", args.osnet, "torchreid"), ("retail-0286", args.retail, "intel")]
    networks = [Network(name, onnx, feeding) for name, onnx, feeding in given if onnx]
    with tempfile.TemporaryDirectory() as folder:
        stream, (sequences, boxes) = streams.read(args.test), args.video
        kinds = stream_kinds(stream) | video_kinds(sequences, boxes, Path(folder))
        sample = stream[:: max(len(stream) // SAMPLE, 1)]
        bench = Bench(args.reidd.resolve(), args.train, kinds, networks, sample, Path(folder))
        for name in args.only or TABLES:
            getattr(bench, name)()


if __name__ == "__main__":
    main()
