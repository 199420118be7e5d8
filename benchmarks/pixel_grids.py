"""Time a proved optimum of Potts models on pixels beside alpha-expansion, which proves nothing.

python -m benchmarks.pixel_grids DATA
"""

import argparse
from pathlib import Path

import gco
import nibabel
import numpy as np
import rasterio

import csp_iu
from benchmarks.harness import best_time, geometric_mean, show

SMOOTHINGS = (0.5, 1, 2)
LEAST_SCORE = 1e-3
UNITS = 1000  # Alpha-expansion takes whole costs, so both sides get these.


def streets(data):
    for path in sorted(data.glob("streets/scores/*.npz")):
        with np.load(path) as arrays:
            yield arrays[arrays.files[0]]


def landsat(data):
    with rasterio.open(data / "landsat" / "forest-scores.tif") as file:
        yield np.moveaxis(file.read(masked=True).filled(0), 0, -1)


def tissue(data):
    paths = sorted(data.glob("volumes/tissue/*.nii.gz"))
    grey, white = (np.asarray(nibabel.load(path).dataobj) / 255 for path in paths)
    yield np.stack([(1 - grey - white).clip(0), grey, white], axis=-1)


def potts_model(scores, smoothing):
    """The unary costs, the pairs of neighbours, and the table. Nodata pixels are left out."""
    totals = scores.sum(axis=-1, dtype=float)
    has_data = totals > 0
    shares = scores[has_data] / totals[has_data, None]
    unary = np.rint(-UNITS * np.log(shares.clip(LEAST_SCORE)))
    cells = np.where(has_data, has_data.cumsum().reshape(has_data.shape) - 1, -1)
    along = [np.moveaxis(cells, axis, 0) for axis in range(cells.ndim)]
    ends = [np.column_stack([each[:-1].ravel(), each[1:].ravel()]) for each in along]
    pairs = np.concatenate([each[np.argsort(each[:, 0])] for each in ends])
    pairs = pairs[(pairs >= 0).all(axis=1)]
    table = UNITS * smoothing * (1 - np.eye(unary.shape[1]))
    return [np.ascontiguousarray(each, np.int32) for each in (unary, pairs, table)]


def proved(unary, pairs, table):
    return csp_iu.solve(csp_iu.Network.from_arrays(unary, pairs, [table]))


def expanded(unary, pairs, table):
    weights = np.ones(len(pairs), np.int32)
    return gco.cut_general_graph(
        pairs, weights, unary, table, n_iter=-1, algorithm="expansion", down_weight_factor=1
    )


def measured(model):
    seconds, solution = best_time(lambda: proved(*model), repeats=3)
    peer_seconds, guess = best_time(lambda: expanded(*model), repeats=3)
    excess = csp_iu.Network.from_arrays(*model).cost(guess) - solution.cost
    if solution.status == "optimal" and excess < 0:
        raise SystemExit("alpha-expansion beat a proved optimum")
    return seconds, peer_seconds, solution.status == "optimal", excess > 0


def summary(name, inputs, smoothing):
    seconds, peer, is_proved, is_better = np.transpose(
        [measured(potts_model(scores, smoothing)) for scores in inputs]
    )
    return {
        "scores": f"{name}, {'×'.join(map(str, inputs[0].shape))}",
        "smoothing": smoothing,
        "proved": f"{is_proved.sum():.0f} of {len(inputs)}",
        "csp-iu, s": geometric_mean(seconds),
        "alpha-expansion, s": geometric_mean(peer),
        "times as fast": geometric_mean(peer / seconds),
        "its guess is worse": f"{is_better.sum():.0f} of {len(inputs)}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    families = {each.__name__: list(each(data)) for each in (streets, landsat, tissue)}
    rows = [summary(*family, smoothing) for family in families.items() for smoothing in SMOOTHINGS]
    show("Potts models on pixels", rows)


if __name__ == "__main__":
    main()
