"""The usual script for scoring masks: scikit-learn's confusion matrix, and SciPy's distances.

    python -m benchmarks.score_peer MASKS TRUTH FIRST LAST [--no-distances]

The labels' values run from FIRST to LAST. In a volume, 0 is the background. Each label's
distance transforms are cropped to its bounding box.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import confusion_matrix


def read(path):
    """The values, and the spacing along each axis."""
    if path.name.endswith(".nii.gz"):
        import nibabel

        image = nibabel.load(path)
        return np.asarray(image.dataobj).astype(np.uint8), image.header.get_zooms()
    if path.suffix == ".tif":
        import rasterio

        with rasterio.open(path) as file:
            return file.read(1), file.res[::-1]
    from PIL import Image

    return np.asarray(Image.open(path)), None


def hausdorff_95(truth, given, spacing):
    from scipy import ndimage

    if not truth.any() or not given.any():
        return np.inf if truth.any() or given.any() else np.nan
    (box,) = ndimage.find_objects((truth | given).view(np.uint8))
    surfaces = [each[box] & ~ndimage.binary_erosion(each[box]) for each in (truth, given)]
    away = [ndimage.distance_transform_edt(~each, spacing) for each in surfaces]
    return max(np.percentile(away[side][surfaces[1 - side]], 95) for side in (0, 1))


def score(masks, truths, values, distances):
    """The confusion matrix of all the masks, and each mask's distance for each label."""
    pairs = [(masks, truths)]
    if masks.is_dir():
        pairs = [(path, truths / path.name) for path in sorted(masks.iterdir())]
    confusion, found = 0, []
    for mask, true_mask in pairs:
        (given, spacing), (truth, _) = read(mask), read(true_mask)
        confusion += confusion_matrix(truth.ravel("K"), given.ravel("K"), labels=values)
        if distances:
            known = (truth >= values[0]) & (truth <= values[-1])
            for value in values[1:] if truth.ndim == 3 else values:
                found.append(hausdorff_95(truth == value, known & (given == value), spacing))
    return confusion, found


if __name__ == "__main__":
    masks, truths, first, last, *options = sys.argv[1:]
    print(*score(Path(masks), Path(truths), range(int(first), int(last) + 1), not options))
