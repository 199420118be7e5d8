"""Time `repair` beside GDAL's sieve, and `check`.

    python -m benchmarks.masks DATA

The map is DATA/landsat/forest-map.tif, and is compared with strata.tif there. Large maps are
mosaics of it, and the largest needs 6 GB. The predictions are DATA/streets/predicted. The masks
to check are DATA/outdoor/test/masks and DATA/streets/truth, read from their files.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio.features

import csp_iu
from benchmarks.harness import best_time, isolated, resident_kilobytes, show

LAND_COVER = """
labels:
  {developed: 1, agriculture: 2, herbaceous: 3, shrubland: 4, forest: 5, water: 6, sediment: 7}
ignore: [0]
"""
OUTDOOR_RULES = [
    "every object has area >= 30",
    "at most 1 sky",
    "sky always touches top edge",
    "sky never mostly below road",
    "foreground never inside sky",
]
SHAPE_RULES = [
    "every pole has length >= 20",
    "every pole has thickness <= 12",
    "every pole has elongation >= 3",
    "every sign has rectangularity >= 0.6",
    "every car has solidity >= 0.7",
    "every road has holes == 0",
    "every pedestrian has height > width",
    "road is nowhere thinner than 3 px",
    "car with area >= 200 always touches road",
    "every sign touches at most 1 pole",
]
TIME_LIMIT = 10
LARGE_MAPS = [(3, 7), (12, 7), (50, 7), (6, 30), (6, 308)]  # megapixels, and the least area


def accuracy(mask, truth, kb):
    return csp_iu.score(mask, truth, kb, distances=False).accuracy


def map_row(name, mask, truth, least, *more_rules):
    rules = [f"every object has area >= {least}", *more_rules]
    kb = csp_iu.add_rules(csp_iu.parse_knowledge(LAND_COVER), rules)
    seconds, result = best_time(lambda: csp_iu.repair(mask, kb, time_limit=TIME_LIMIT))
    sieve_seconds, sieved = best_time(lambda: rasterio.features.sieve(mask, least, mask=mask > 0))
    known = np.where(mask > 0, truth, 0)
    return {
        "map": name,
        "changed": f"{result.changed_pixels:,}",
        "agrees": f"{accuracy(result.label_map, known, kb):.1%}",
        "violations left": len(result.violations),
        "seconds": seconds,
        "sieve: changed": f"{(sieved != mask).sum():,}",
        "sieve: agrees": f"{accuracy(sieved, known, kb):.1%}",
        "sieve: violations left": len(csp_iu.check(sieved, kb).violations),
        "sieve: seconds": sieve_seconds,
    }


def large_map_row(path, megapixels, least):
    """Run it in a process of its own, so that the peak of memory is this repair's."""
    tile, side = read_map(path), round(1000 * megapixels**0.5)
    kb = csp_iu.add_rules(csp_iu.parse_knowledge(LAND_COVER), [f"every object has area >= {least}"])
    csp_iu.repair(tile, kb)
    mask = np.pad(tile, [(0, side - size) for size in tile.shape], mode="symmetric")
    before = resident_kilobytes("VmRSS")
    result = csp_iu.repair(mask, kb)
    kilobytes = resident_kilobytes() - before
    sieve_seconds, sieved = best_time(lambda: rasterio.features.sieve(mask, least, mask=mask > 0))
    return {
        "megapixels": megapixels,
        "least area": least,
        "seconds": result.seconds,
        "times the sieve's": result.seconds / sieve_seconds,
        "bytes a pixel": 1024 * kilobytes / mask.size,
        "violations left": len(result.violations),
        "changes, of the sieve's": f"{result.changed_pixels / (sieved != mask).sum():.0%}",
    }


def streets_row(folder):
    kb, seconds, accuracies = csp_iu.load_knowledge(folder / "rules.yaml"), [], []
    for path in sorted((folder / "predicted").iterdir()):
        result = csp_iu.repair(path, kb, time_limit=TIME_LIMIT)
        truth = folder / "truth" / path.name
        seconds.append(result.seconds)
        accuracies.append([accuracy(each, truth, kb) for each in (path, result.label_map)])
    before, after = np.mean(accuracies, axis=0)
    return {
        "masks": len(seconds),
        "median seconds": float(np.median(seconds)),
        "most seconds": max(seconds),
        "accuracy before": f"{before:.2%}",
        "after": f"{after:.2%}",
    }


def check_row(name, folder, kb, rules):
    paths, kb = sorted(folder.iterdir()), csp_iu.add_rules(kb, rules)
    for path in paths:  # Each kernel is loaded when some mask first needs it.
        csp_iu.check(path, kb)
    start = time.perf_counter()
    found = sum(len(csp_iu.check(path, kb).violations) for path in paths)
    rate = len(paths) / (time.perf_counter() - start)
    return {
        "case": name,
        "masks": len(paths),
        "rules": len(kb.rules),
        "violations": found,
        "masks a second": rate,
    }


def read_map(path):
    with rasterio.open(path) as file:
        return file.read(1, masked=True).filled(0).astype(np.uint8)


def main(data):
    maps = [read_map(data / "landsat" / name) for name in ("forest-map.tif", "strata.tif")]
    rows = [
        map_row("7 pixels", *maps, 7),
        map_row("and shores", *maps, 7, "water never touches developed"),
        map_row("308 pixels", *maps, 308),
    ]
    show("Repair of a map", rows)
    tile = data / "landsat" / "forest-map.tif"
    show("Repair of large maps", [isolated(large_map_row, tile, *each) for each in LARGE_MAPS])
    show("Repair of street scenes", [streets_row(data / "streets")])
    streets = replace(csp_iu.load_knowledge(data / "streets/rules.yaml"), rules=())
    rows = [
        check_row("outdoor", data / "outdoor/test/masks", "outdoor", OUTDOOR_RULES),
        check_row("shapes in streets", data / "streets/truth", streets, SHAPE_RULES),
    ]
    show("Check", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
