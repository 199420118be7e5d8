"""Every segmenter on labelled photos: best achievable accuracy, regions, similarity and CPU time.

python -m benchmarks.segmenters DATA [--set test] [--photos N] [NAME[:OPTION=VALUE,...] ...]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from PIL import Image

from csp_iu.metrics import truth_histogram
from csp_iu.scene import SEGMENTERS, Raster, RegionGraph, segment, similarity

UNLABELLED = 255


def best_pixels(graph, truth):
    """The pixels that are right when each region takes its commonest true label."""
    labels = np.where(truth == UNLABELLED, -1, truth.astype(np.int64))
    return truth_histogram(graph, labels, labels.max() + 1).max(axis=1).sum()


def measure(choice, photos):
    """Accuracy over all pixels, and the mean regions, similarity and seconds of a photo."""
    name, _, written = choice.partition(":")
    pairs = (option.split("=") for option in written.split(",") if option)
    options = {option: float(value) for option, value in pairs}
    segment(photos[0][0], name, options)  # Loads the kernels and the libraries.
    rows = []
    for raster, truth in photos:
        start = time.process_time()
        ids = segment(raster, name, options)
        seconds = time.process_time() - start
        graph = RegionGraph.from_segments(ids, raster)
        labelled = (truth != UNLABELLED).sum()
        rows.append((best_pixels(graph, truth), labelled, len(graph), similarity(graph), seconds))
    right, labelled, *means = np.mean(rows, axis=0)
    return right / labelled, *means


def load(folder, most):
    """Up to `most` photos with their masks, spread evenly over the folder."""
    files = sorted((folder / "images").iterdir())
    return [
        (
            Raster.from_array(Image.open(file).convert("RGB")),
            np.asarray(Image.open(folder / "masks" / f"{file.stem}.png")),
        )
        for file in files[:: max(1, len(files) // (most or len(files)))][:most]
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds outdoor/")
    parser.add_argument("choices", nargs="*", default=list(SEGMENTERS))
    parser.add_argument("--set", choices=("train", "test"), default="test")
    parser.add_argument("--photos", type=int)
    arguments = parser.parse_intermixed_args()
    photos = load(arguments.data / "outdoor" / arguments.set, arguments.photos)

    peer_seconds = measure("slic", photos)[-1]
    print("| segmenter | best accuracy | regions | similarity | CPU ms | times `slic` |")
    print("| --- | --- | --- | --- | --- | --- |")
    for choice in arguments.choices:
        accuracy, regions, match, seconds = measure(choice, photos)
        print(
            f"| `{choice}` | {accuracy:.1%} | {regions:,.0f} | {match:.2f} "
            f"| {seconds * 1e3:.0f} | {seconds / peer_seconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
