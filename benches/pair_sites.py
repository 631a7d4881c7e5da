"""Sites that people pass through once, from data sets that have pairs of cameras but no times."""

from collections import defaultdict
from pathlib import Path
from random import Random

from streams import SECOND, START, Crop, Site

# The test sites have the first so many people of a set. PRID's others were seen by one camera.
PEOPLE = 200
HOUR = 3600 * SECOND
TRANSIT = (10 * SECOND, 300 * SECOND)
CROP_INTERVAL = SECOND // 2

# Each person's crops, by camera.
Passes = dict[str, dict[str, list[Path]]]


def prid(folder: Path, paired: bool) -> Passes:
    """Its files are named as `0001_a.png`."""
    passes: Passes = defaultdict(dict)
    for path in sorted(folder.resolve().glob("*.png")):
        person, camera = path.stem.split("_")
        if (int(person) <= PEOPLE) == paired:
            passes[person][camera] = [path]
    return passes


def cuhk01(campus: Path) -> Passes:
    """Its files are named as `0001001.png`. Each camera took two of a person's four."""
    passes: Passes = defaultdict(lambda: defaultdict(list))
    for path in sorted(campus.resolve().glob("*.png")):
        person, shot = path.stem[:4], int(path.stem[4:])
        if int(person) <= PEOPLE:
            passes[person]["a" if shot <= 2 else "b"].append(path)
    return passes


def hour_of(passes: Passes, seed: int) -> Site:
    """Everyone arrives within an hour, and passes their cameras in any order."""
    rng = Random(seed)
    site: Site = []
    for person, by_camera in passes.items():
        time = START + rng.randrange(HOUR)
        for camera in rng.sample(sorted(by_camera), len(by_camera)):
            track = str(len(site))
            for path in by_camera[camera]:
                site.append(Crop(path, camera, time, track, person))
                time += CROP_INTERVAL
            time += rng.randrange(*TRANSIT)
    return site
