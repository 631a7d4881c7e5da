#!/usr/bin/env python3
"""Measures the tables of docs/accuracy.md, and draws its plot. The plot needs matplotlib."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reliability import by_fifths, verdicts

TABLES = ["models", "parts", "trade", "simulated"]
PARTS = "centring whitening scales transits commonness size joint merges revisions"
SCENARIOS = "office home entrance dark uniforms infrared skewed broken"
THRESHOLDS = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95]
SCORE = ["IDF1", "Pair precision", "Pair recall", "IDF1 of first decisions"]
FIFTHS = [f"{low} to {low + 20}%" for low in range(0, 100, 20)]


def table(header: list[str], rows: Iterable[list[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


@dataclass(frozen=True)
class Bench:
    reidd: Path
    train: Path
    test: Path
    work: Path

    def run(self, *words: object) -> Any:
        command = [str(word) for word in (self.reidd, *words, "--json")]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def score(self, stream: Path, *options: object) -> list[float]:
        found = self.run("replay", stream, "--out", self.work / "out", *options)["score"]
        final = [found["final"][key] for key in ("idf1", "pair_precision", "pair_recall")]
        return [*final, found["first"]["idf1"]]

    def fit(self, command: str) -> tuple[Path, str]:
        """A model of the training stream, and the time and memory that it took."""
        model, start = self.work / command, time.monotonic()
        words = [self.reidd, command, self.train, "--out", model]
        process = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"reidd {command} failed")
        return model, f"{time.monotonic() - start:.0f} s, {usage.ru_maxrss * 1024 / 1e9:.1f} GB"

    def models(self) -> None:
        scores: list[list[object]] = []
        truths: list[list[object]] = []
        for name in ("bundled", "adapt", "train"):
            model, cost = (name, "") if name == "bundled" else self.fit(name)
            scores.append([f"`{name}`", *self.score(self.test, "--model", model), cost])
            found = list(verdicts(self.test, self.work / "out"))
            truths.append([f"`{name}`", "All", *by_fifths(found)])
            for kind in ("created", "matched"):
                truths.append(["", f"`{kind}`", *by_fifths([v for v in found if v.kind == kind])])
        table(["Model", *SCORE, "Fitting it took"], scores)
        table(["Model", "Decisions", *FIFTHS], truths)

    def parts(self) -> None:
        rows: list[list[object]] = [["Nothing", *self.score(self.test)]]
        rows += ([f"`{it}`", *self.score(self.test, "--without", it)] for it in PARTS.split())
        table(["Turned off", *SCORE], rows)

    def trade(self, plot: Path) -> None:
        from matplotlib.figure import Figure

        scores = [self.score(self.test, "--min-probability", least) for least in THRESHOLDS]
        table(["`min_probability`", *SCORE], ([a, *b] for a, b in zip(THRESHOLDS, scores)))
        figure = Figure(figsize=(6.4, 3.4), layout="constrained")
        axes = figure.subplots()
        for name, values in zip(SCORE[:3], zip(*scores)):
            axes.plot(THRESHOLDS, values, marker="o", markersize=4, label=name)
        axes.set(xlabel="matching.min_probability", ylabel="%", ylim=(0, 101))
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(plot, dpi=110)

    def simulated(self) -> None:
        all_day = self.work / "home.yaml"
        cameras = [{"id": name} for name in ("porch", "hall", "garden")]
        gallery = {"retention": "24h", "max_age": "24h"}
        all_day.write_text(json.dumps({"state_dir": "-", "gallery": gallery, "cameras": cameras}))

        def mean(scenario: str) -> list[object]:
            scores = []
            for seed in (11, 12, 13):
                site = self.work / f"{scenario}-{seed}"
                self.run("simulate", "--scenario", scenario, "--seed", seed, "--out", site)
                options = ["--config", all_day] if scenario == "home" else []
                scores.append(self.score(site / "manifest.csv", *options))
            return [f"`{scenario}`", *(round(sum(it) / len(it)) for it in zip(*scores))]

        table(["Scenario", *SCORE], map(mean, SCENARIOS.split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="a manifest, or Market-1501's bounding_box_train")
    parser.add_argument("test", type=Path, help="the same for other people")
    parser.add_argument("--reidd", type=Path, default=Path("target/release/reidd"))
    parser.add_argument("--plot", type=Path, default=Path("docs/trade.png"))
    parser.add_argument("--only", choices=TABLES, action="append", help="may be repeated")
    args = parser.parse_args()
    if not args.reidd.is_file():
        parser.error(f"{args.reidd} is missing: run `cargo build --release`")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.reidd.resolve(), args.train, args.test, Path(folder))
        for name in args.only or TABLES:
            if name == "trade":
                bench.trade(args.plot)
            else:
                getattr(bench, name)()


if __name__ == "__main__":
    main()
