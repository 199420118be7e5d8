"""Time `score` beside scikit-learn and SciPy, from the files, and check that they agree.

    python -m benchmarks.score DATA [--case masks|map|volume]

The masks are DATA/streets/predicted, ten times over. The map is a mosaic of
DATA/landsat/forest-map.tif, against one of strata.tif. The volume is
DATA/volumes/vertebrae/06.nii.gz, against its own repair moved by a voxel along each axis.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
import rasterio

import csp_iu
from benchmarks import score_peer
from benchmarks.harness import show

COPIES = 10
MOSAIC = 10  # tiles each way
REPEATS, ENOUGH_SECONDS = 3, 5


def masks(data, folder):
    for source, target in (("predicted", "masks"), ("truth", "truth")):
        (folder / target).mkdir()
        for path in (data / "streets" / source).iterdir():
            for copy in range(COPIES):
                shutil.copy(path, folder / target / f"{copy}-{path.name}")
    kb = csp_iu.load_knowledge(data / "streets" / "rules.yaml")
    labels = {label.name: label.value for label in kb.labels}
    return folder / "masks", folder / "truth", {"labels": labels, "ignore": list(kb.ignore)}


def large_map(data, folder):
    maps = {}
    for name in ("forest-map.tif", "strata.tif"):
        with rasterio.open(data / "landsat" / name) as file:
            maps[name] = file.read(1, masked=True).filled(0).astype(np.uint8)
            place = {"crs": file.crs, "transform": file.transform}
    has_data = np.all(list(maps.values()), axis=0)
    for name, values in maps.items():
        mosaic = np.tile(values * has_data, (MOSAIC, MOSAIC))
        form = {"dtype": "uint8", "compress": "deflate", **place}
        with rasterio.open(folder / name, "w", "GTiff", *mosaic.shape[::-1], 1, **form) as file:
            file.write(mosaic, 1)
    kb = {"labels": {f"class{value}": value for value in range(1, 8)}, "ignore": [0]}
    return *(folder / name for name in maps), kb


def volume(data, folder):
    path = data / "volumes" / "vertebrae" / "06.nii.gz"
    levels = [f"level{number}" for number in range(1, 25)]
    kb = {"labels": {name: value for value, name in enumerate(["background", *levels])}}
    rules = [f"at most 1 {name}" for name in levels]
    csp_iu.repair(path, kb | {"rules": rules}).save(folder)
    repaired = nibabel.load(folder / "06.labels.nii.gz")
    moved = np.roll(np.asarray(repaired.dataobj), 1, axis=(0, 1, 2))
    nibabel.Nifti1Image(moved, None, repaired.header).to_filename(folder / "truth.nii.gz")
    return path, folder / "truth.nii.gz", kb


def processor_time(work):
    """The least seconds of a few calls, child processes included, and the last result."""
    times = []
    while len(times) < REPEATS and sum(times) < ENOUGH_SECONDS:
        start = sum(os.times()[:4])
        result = work()
        times.append(sum(os.times()[:4]) - start)
    return min(times), result


def from_the_shell(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    return processor_time(partial(subprocess.run, command, check=True, capture_output=True))[0]


def rows(name, given, truth, kb, kb_file):
    values = sorted(kb["labels"].values())
    kb_file.write_text(json.dumps(kb))
    for distances in (False, True):
        seconds, ours = processor_time(partial(csp_iu.score, given, truth, kb, distances=distances))
        work = partial(score_peer.score, given, truth, values, distances)
        peer_seconds, (confusion, theirs) = processor_time(work)
        assert (ours.confusion == confusion).all()
        if distances:
            found = [
                each.distances.hausdorff_95["background" in kb["labels"] :] for each in ours.masks
            ]
            np.testing.assert_allclose(np.ravel(found), theirs, rtol=1e-5)
        options = [] if distances else ["--no-distances"]
        yield {
            "": f"{name}, {'with distances' if distances else 'counts alone'}",
            "Python": seconds,
            "peer": peer_seconds,
            "shell": from_the_shell("csp_iu", "score", given, truth, "-k", kb_file, *options),
            "peer's shell": from_the_shell(
                score_peer.__name__, given, truth, values[0], values[-1], *options
            ),
        }


def main():
    cases = {"masks": masks, "map": large_map, "volume": volume}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--case", choices=cases)
    arguments = parser.parse_args()
    for name in [arguments.case] if arguments.case else cases:
        with tempfile.TemporaryDirectory() as folder:
            inputs = cases[name](arguments.data, Path(folder))
            show("Processor seconds", list(rows(name, *inputs, Path(folder) / "kb.yaml")))


if __name__ == "__main__":
    main()
