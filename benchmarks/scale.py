"""Time and memory of `csp-iu interpret` on a large mosaic, against a tenth of it; and on a folder.

Usage: python -m benchmarks.scale DATA_FOLDER   (needs the geo extra, and Linux for peak memory)
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image

from benchmarks.harness import show

TILE = 500
# Rough ranges: they are here to make work, not to be accurate.
KNOWLEDGE = """
format: 1
labels:
  water:
    looks: {intensity: {range: [0, 70], veto: false}, texture: {range: [0, 5], weight: 2}}
  vegetation:
    looks: {intensity: {range: [30, 110], veto: false}, texture: {range: [4, 20], veto: false}}
  land:
    looks: {intensity: {range: [120, 230], veto: false}, texture: {range: [0, 10], veto: false}}
  road:
    looks: {intensity: {range: [70, 150], veto: false}, saturation: [0, 0.15]}
  building:
    looks: {intensity: [120, 255], texture: {range: [10, 80], veto: false}}
segmenter: {method: slic, size: 400}
smoothing: 1
border_depth: 12
rules:
  - building never touches water
  - road seldom touches water
"""


def write_mosaic(path, tiles, side):
    place = ("EPSG:32640", rasterio.Affine(1, 0, 300_000, 0, -1, 2_800_000))
    corners = itertools.product(range(0, side, TILE), repeat=2)
    with rasterio.open(path, "w", "GTiff", side, side, 3, *place, "uint8", tiled=True) as file:
        for (top, left), tile in zip(corners, itertools.cycle(tiles)):
            with Image.open(tile) as picture:
                box = (0, 0, min(TILE, side - left), min(TILE, side - top))
                bands = np.moveaxis(np.asarray(picture.convert("RGB").crop(box)), -1, 0)
            file.write(bands, window=((top, top + box[3]), (left, left + box[2])))


def interpret(source, work, *options):
    """The records, the seconds, and the peak gigabytes of one run."""
    output = tempfile.mkdtemp(dir=work)
    command = [sys.executable, "-m", "csp_iu", "interpret", source, "-k", work / "kb.yaml"]
    start = time.perf_counter()
    run = subprocess.Popen([*command, "-o", output, "--json", *options], stdout=subprocess.PIPE)
    records = [json.loads(line) for line in run.stdout]
    usage = os.wait4(run.pid, 0)[2]
    return records, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def mosaics(tiles, work):
    rows = []
    for side in (3162, 10_000):
        write_mosaic(path := work / "mosaic.tif", tiles, side)
        if not rows:
            interpret(path, work)  # Compiles the kernels.
        [record], seconds, gigabytes = interpret(path, work)
        rows.append(
            {
                "megapixels": round(side**2 / 1e6),
                "regions": record["regions"],
                "status": record["status"],
                "seconds": seconds,
                "of which solving": record["seconds"],
                "times the tenth": seconds / rows[0]["seconds"] if rows else 1.0,
                "peak GB": gigabytes,
            }
        )
    show("One raster", rows)


def folder(images, work):
    rows = []
    for name, options in (("--jobs 1", ["--jobs", "1"]), ("all cores", [])):
        records, seconds, _ = interpret(images, work, *options)
        speed_up = rows[0]["seconds"] / seconds if rows else 1.0
        rows.append({"run": name, "inputs": len(records), "seconds": seconds, "speed-up": speed_up})
    show("A folder", rows)


if __name__ == "__main__":
    aerial = Path(sys.argv[1]) / "aerial"
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        (work / "kb.yaml").write_text(KNOWLEDGE)
        mosaics(sorted(aerial.glob("*/images/*")), work)
        folder(aerial / "train" / "images", work)
