"""Repair of a series beside a chain of window filters and a sieve, as land-cover projects use.

python -m benchmarks.series DATA
"""

import argparse
import time
from pathlib import Path

import numpy as np
import rasterio
from rasterio.features import sieve

import csp_iu
from benchmarks.harness import show

VALUES = {"forest": 3, "floodable": 6, "wetland": 11, "grassland": 12, "pasture": 15}
VALUES |= {"urban": 24, "mining": 30, "water": 33, "crop": 41}
NODATA = 27
IN_TIME = ["every object lasts >= 3 dates", "urban never turns into forest"]
IN_TIME += ["water never turns into forest"]
LEAST_PIXELS = 6  # 0.5 ha
IN_SPACE = [f"every object has area >= {LEAST_PIXELS} px"]
FLICKERS = 4000


def knowledge(rules):
    return {"labels": VALUES, "ignore": [NODATA], "outline_width": 0, "rules": rules}


def window_filter(maps, width):
    """Where the two ends of a window agree, the years between them take that class."""
    for start in range(len(maps) - width + 1):
        first, between = maps[start], maps[start + 1 : start + width - 1]
        ends_agree = (first == maps[start + width - 1]) & (first != NODATA)
        np.copyto(between, first, where=ends_agree & (between != NODATA))


def chain(maps, rules):
    maps = maps.copy()
    for width in (3, 4, 5):
        window_filter(maps, width)
    for year in maps if IN_SPACE[0] in rules else ():
        year[:] = sieve(year, LEAST_PIXELS, mask=year != NODATA)
    return maps


def repaired(maps, rules):
    return csp_iu.repair_series(maps, knowledge(rules)).label_map


def with_flicker(truth, rng):
    """Squares of 1 to 6 pixels a side take another class for one or two years, but not at an end.

    Half of them lie where something happens, which is the harder place.
    """
    maps, dates = truth.copy(), len(truth)
    lively = np.argwhere((truth != VALUES["forest"]).any(axis=0) & (truth != NODATA).any(axis=0))
    anywhere = rng.integers(truth.shape[1:], size=(FLICKERS // 2, 2))
    for row, column in np.vstack([rng.choice(lively, FLICKERS // 2), anywhere]):
        side, years = rng.integers(1, 7), rng.integers(1, 3)
        start = rng.integers(1, dates - years)
        block = maps[start : start + years, row : row + side, column : column + side]
        others = np.setdiff1d(list(VALUES.values()), block[0, 0, 0])
        block[block != NODATA] = rng.choice(others)
    return maps


def compared(name, given, rules, truth=None):
    for method in (chain, repaired):
        start = time.perf_counter()
        result = method(given, rules)
        seconds = time.perf_counter() - start
        restored = None if truth is None else f"{(result == truth)[given != truth].mean():.1%}"
        yield {
            "": f"{name}: {method.__name__}",
            "violations left": f"{len(csp_iu.check_series(result, knowledge(rules)).violations):,}",
            "pixels changed": f"{(result != given).sum():,}",
            "seconds": seconds,
            "flicker restored": restored,
            "others changed": None
            if truth is None
            else f"{(result != truth)[given == truth].sum():,}",
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds series/")
    with rasterio.open(parser.parse_args().data / "series" / "amapa" / "lorenco.tif") as file:
        maps = file.read()
    repaired(maps[:, 600:700, 600:700], IN_TIME + IN_SPACE)  # Loads the kernels.
    rows = []
    for name, rules in (("in time", IN_TIME), ("and in space", IN_TIME + IN_SPACE)):
        rows += compared(name, maps, rules)
        # Flicker is planted in a series that both methods leave nearly alone.
        truth = repaired(chain(maps, rules), rules)
        rows += compared(
            f"{name}, planted", with_flicker(truth, np.random.default_rng(0)), rules, truth
        )
    show("38 years of 1.8 million pixels", rows)


if __name__ == "__main__":
    main()
