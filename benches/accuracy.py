#!/usr/bin/env python3
"""Measures the tables of docs/explanation/accuracy.md, and draws its plot.

It needs Pillow and SciPy, and for the plot matplotlib.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import streams
from reliability import FIFTHS, by_fifths
from sites import Kind, Result, add_data_options, all_kinds, measure

TABLES = ["sites", "models", "parts", "trade"]
PARTS = (
    "centring whitening scales transits commonness size joint merges revisions "
    "splits cuts positions overlaps"
)
# No one kind of site needs every part.
PART_KINDS = ["busy", "home", "pets-tracked", "terrace"]
PROBABILITY_KINDS = ["busy", "quiet", "office", "home", "prid", "cuhk01"]
THRESHOLDS = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95]
SCORE = ["IDF1", "Pair precision", "Pair recall", "Identities a person", "IDF1 of first decisions"]


def table(header: list[str], rows: Iterable[list[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def shares(result: Result) -> list[float]:
    return [result.final.idf1(), result.final.precision(), result.final.recall()]


def scores(result: Result) -> list[object]:
    return [*shares(result), f"{result.final.identities_a_person():.2f}", result.first.idf1()]


def probabilities(heading: str, results: dict[str, Result]) -> None:
    rows: list[list[object]] = []
    for name, result in results.items():
        for label, kind in ((f"`{name}`", "created"), ("", "matched")):
            found = [verdict for verdict in result.verdicts if verdict.kind == kind]
            rows.append([label, f"`{kind}`", *by_fifths(found)])
    if rows:
        table([heading, "Decisions", *FIFTHS], rows)


@dataclass(frozen=True)
class Bench:
    reidd: Path
    model: str
    train: Path
    kinds: dict[str, Kind]
    work: Path

    def measure(self, kind: str, *options: str, model: str | None = None) -> Result:
        command = [str(self.reidd), "replay", f"--model={model or self.model}", *options]
        return measure(command, self.kinds[kind])

    def fit(self, command: str) -> tuple[str, str]:
        """A model of the training stream, and the time and memory that it took."""
        model, start = str(self.work / command), time.monotonic()
        words = [str(self.reidd), command, str(self.train), "--out", model]
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"reidd {command} failed")
        return model, f"{time.monotonic() - start:.0f} s, {usage.ru_maxrss * 1024 / 1e9:.1f} GB"

    def sites(self, names: list[str]) -> None:
        results = {name: self.measure(name) for name in names}
        table(["Site", *SCORE], ([f"`{name}`", *scores(it)] for name, it in results.items()))
        probabilities("Site", {name: results[name] for name in names if name in PROBABILITY_KINDS})

    def models(self) -> None:
        models = {Path(self.model).name: (self.model, "")}
        models |= {command: self.fit(command) for command in ("adapt", "train")}
        results = {name: self.measure("busy", model=model) for name, (model, _) in models.items()}
        rows = ([f"`{name}`", *scores(it), models[name][1]] for name, it in results.items())
        table(["Model", *SCORE, "Fitting it took"], rows)
        probabilities("Model", results)

    def parts(self) -> None:
        names = [name for name in PART_KINDS if name in self.kinds]

        def row(label: str, *options: str) -> list[object]:
            found = (self.measure(name, *options).final for name in names)
            return [label, *(f"{it.idf1()} / {it.precision()}" for it in found)]

        rows = [row("Nothing"), *(row(f"`{it}`", f"--without={it}") for it in PARTS.split())]
        table(["Turned off", *(f"`{name}`: IDF1 / precision" for name in names)], rows)

    def trade(self, plot: Path) -> None:
        from matplotlib.figure import Figure

        results = [self.measure("busy", f"--min-probability={least}") for least in THRESHOLDS]
        rows = ([least, *scores(it)] for least, it in zip(THRESHOLDS, results))
        table(["`min_probability`", *SCORE], rows)
        figure = Figure(figsize=(6.4, 3.4), layout="constrained")
        axes = figure.subplots()
        for name, values in zip(SCORE, zip(*map(shares, results))):
            axes.plot(THRESHOLDS, values, marker="o", markersize=4, label=name)
        axes.set(xlabel="matching.min_probability", ylabel="%", ylim=(0, 101))
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(plot, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="a manifest, or Market-1501's bounding_box_train")
    parser.add_argument(
        "test", type=Path, help="the same for other people, of whom the sites are made"
    )
    add_data_options(parser)
    parser.add_argument("--reidd", type=Path, default=Path("target/release/reidd"))
    parser.add_argument(
        "--model", default="bundled", help="a model file, in place of the bundled one"
    )
    parser.add_argument("--plot", type=Path, default=Path("docs/trade.png"))
    parser.add_argument("--only", choices=TABLES, action="append", help="may be repeated")
    parser.add_argument("--site", action="append", help="a row of `sites`; may be repeated")
    args = parser.parse_args()
    if not args.reidd.is_file():
        parser.error(f"{args.reidd} is missing: run `cargo build --release`")
    for path in (args.train, args.test, *(args.video or ())):
        if not path.exists():
            parser.error(f"{path} is missing")
    with tempfile.TemporaryDirectory() as folder:
        kinds = all_kinds(streams.read(args.test), args, Path(folder))
        if not set(args.site or ()) <= set(kinds):
            parser.error(f"--site must be one of {', '.join(kinds)}")
        bench = Bench(args.reidd.resolve(), args.model, args.train, kinds, Path(folder))
        for name in args.only or TABLES:
            if name == "sites":
                bench.sites(args.site or list(kinds))
            elif name == "trade":
                bench.trade(args.plot)
            else:
                getattr(bench, name)()


if __name__ == "__main__":
    main()
