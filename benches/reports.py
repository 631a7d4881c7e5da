#!/usr/bin/env python3
"""The error of the three reports on each kind of site. Prints the tables of docs/reference/reports.md."""

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Any

import streams
from sites import Kind, add_data_options, all_kinds, replayed
from streams import SECOND, Site, Track

REPORTS = ("visitors", "dwell", "routes")
# The default `gallery.retention`.
RETENTION = 30 * 60 * SECOND


@dataclass
class Outcome:
    """One site's truth, and what reidd reported of it."""

    stays: list[float]
    # The same, but a person who comes back after `gallery.retention` begins another.
    visits: list[float]
    moves: Counter[tuple[str, str]]
    visitors: Any
    dwell: Any
    routes: Any

    def error(self) -> float:
        return float(self.visitors["total"]["people"]) / len(self.stays) - 1

    def is_held(self) -> bool:
        total = self.visitors["total"]
        return bool(total["low"] <= len(self.stays) <= total["high"])


def journeys(site: Site) -> list[list[Track]]:
    """Each person's tracks, in order. A track that shows two people is part of both."""
    people: defaultdict[str, Site] = defaultdict(list)
    for crop in sorted(site, key=lambda crop: crop.time):
        if crop.person:
            people[crop.person].append(crop)
    return [streams.tracks_in(crops) for crops in people.values()]


def visit_seconds(tracks: list[Track]) -> list[float]:
    """One person's visits, under the default retention."""
    first, last, lengths = tracks[0][0].time, tracks[0][-1].time, []
    for track in tracks[1:]:
        if track[0].time - last > RETENTION:
            lengths.append((last - first) / SECOND)
            first = track[0].time
        last = max(last, track[-1].time)
    return [*lengths, (last - first) / SECOND]


def measure(command: list[str], kind: Kind) -> list[Outcome]:
    outcomes = []
    for site in kind.build():
        with replayed(command, site, kind.gallery) as out:
            reports = [json.loads((out / f"reports/{it}.json").read_text()) for it in REPORTS]
        truth = journeys(site)
        stays = [(max(it[-1].time for it in one) - one[0][0].time) / SECOND for one in truth]
        # No site that sets a retention lasts longer than it.
        visits = stays if kind.gallery else [it for one in truth for it in visit_seconds(one)]
        steps = ((a[0].camera, b[0].camera) for one in truth for a, b in pairwise(one))
        moves = Counter(it for it in steps if it[0] != it[1])
        outcomes.append(Outcome(stays, visits, moves, *reports))
    return outcomes


def misplaced(true: Counter[Any], reported: Counter[Any]) -> str:
    """The part of one distribution that would have to move to make the other."""
    if not true.total() or not reported.total():
        return ""
    gaps = (true[it] / true.total() - reported[it] / reported.total() for it in true | reported)
    return f"{sum(map(abs, gaps)) / 2:.0%}"


def visitors(sites: list[Outcome]) -> list[str]:
    people = sum(len(it.stays) for it in sites)
    total = {
        key: sum(it.visitors["total"][key] for it in sites)
        for key in ("identities", "people", "low", "high")
    }
    return [
        str(people),
        str(total["identities"]),
        f"{total['people']:.0f} ({total['people'] / people - 1:+.0%})",
        f"{fmean(abs(it.error()) for it in sites):.0%}",
        f"±{(total['high'] - total['low']) / 2 / total['people']:.0%}",
        f"{sum(it.is_held() for it in sites)} of {len(sites)}",
    ]


def dwell_and_routes(sites: list[Outcome]) -> list[str]:
    true_bars: Counter[int] = Counter()
    bars: Counter[int] = Counter()
    true_moves: Counter[tuple[str, str]] = Counter()
    moves: Counter[tuple[str, str]] = Counter()
    for site in sites:
        edges = [bar["from_seconds"] for bar in site.dwell["histogram"]]
        true_bars.update(max(edge for edge in edges if edge <= stay) for stay in site.stays)
        bars.update({bar["from_seconds"]: bar["people"] for bar in site.dwell["histogram"]})
        true_moves.update(site.moves)
        moves.update({(it["from"], it["to"]): it["moves"] for it in site.routes["routes"]})
        # The truth has every change of camera, whether or not the two sightings overlap.
        moves.update({(it["from"], it["to"]): it["handovers"] for it in site.routes["handovers"]})

    def beside_truth(key: str, true: list[float]) -> str:
        return f"{median(it.dwell['total'][key] for it in sites):.0f} / {median(true):.0f}"

    return [
        beside_truth("median_seconds", [median(it.stays) for it in sites]),
        beside_truth("mean_seconds", [fmean(it.stays) for it in sites]),
        f"{median(median(it.visits) for it in sites):.0f}",
        f"{median(fmean(it.visits) for it in sites):.0f}",
        misplaced(true_bars, bars),
        f"{moves.total() / true_moves.total() - 1:+.0%}" if true_moves else "",
        misplaced(true_moves, moves),
    ]


def print_table(head: list[str], rows: dict[str, list[str]]) -> None:
    print(f"| Site | {' | '.join(head)} |\n|---{'|---' * len(head)}|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")
    print()


def main() -> None:
    root = Path(__file__).resolve().parent.parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path, help="Market-1501's test folder, or a manifest")
    parser.add_argument("--reidd", default=str(root / "target/release/reidd"))
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--site", action="append", help="a kind of site; may be repeated")
    add_data_options(parser)
    args = parser.parse_args()

    command = [args.reidd, "replay", f"--model={args.model}"]
    with tempfile.TemporaryDirectory() as work:
        kinds = all_kinds(streams.read(args.test), args, Path(work))
        results = {name: measure(command, kinds[name]) for name in args.site or kinds}
    print_table(
        [
            "True people",
            "`identities`",
            "`people`",
            "Error at one site",
            "Interval",
            "Truth in the interval",
        ],
        {name: visitors(sites) for name, sites in results.items()},
    )
    print_table(
        [
            "Median stay / true, s",
            "Mean / true, s",
            "True median visit, s",
            "True mean visit, s",
            "In the wrong bar",
            "Moves and handovers",
            "On the wrong route",
        ],
        {name: dwell_and_routes(sites) for name, sites in results.items()},
    )


if __name__ == "__main__":
    main()
