"""Choose the size of regions by their ceiling: how well any labelling of them fits the masks."""

from collections.abc import Iterator, Sequence

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import progress
from csp_iu.evidence.descriptors.canvas import is_photo
from csp_iu.evidence.trained import Recipe
from csp_iu.language import Method
from csp_iu.learning.describing import resizes
from csp_iu.learning.training_set import Example, Examples, hide_borders, sample_of, spread_over
from csp_iu.learning.validation import Validation
from csp_iu.metrics import truth_histogram
from csp_iu.scene import RegionGraph, segment
from csp_iu.scene.segmenters import DEFAULT_SEGMENTER
from csp_iu.scene.segmenters.stitching import wanted_regions

# Twice the regions take twice the time, and a classifier realises about half of what they allow.
_LEAST_GAIN = 0.015
_PIXELS_TRIED = 5_000_000  # Each size costs a segmentation of these.
_REGIONS_IN_ALL = 800_000  # Bounds the time and the temporary files.
_REGIONS_A_PHOTO, _REGIONS_A_MAP = 8_000, 400_000  # Bound the time to interpret one.
_LEAST_IN_PHOTOS = 24  # pixels: a photo's regions are told apart by their texture
_LEAST_SUPERPIXEL = 4  # Below this, pixels are as few and far quicker to make.


def choose_segmenter(examples: Examples, recipe: Recipe | None) -> Method | None:
    """The best ceiling, less a price for each halving of the regions. None is the default."""
    sample = sample_of(examples)
    sample[0].graph.geometry.require_plane("learning")
    finer = list(_ever_finer(sample, len(examples), resizes(recipe, sample)))
    is_sparse = not is_photo(sample[0].raster) and not any(each.is_dense for each in sample)
    if is_sparse or hide_borders(sample):  # Such masks fit regions of any size, and set no ceiling.
        return finer[-1] if finer else None
    room = _PIXELS_TRIED * len(sample) // sum(each.mask.size for each in sample)
    sample = [sample[number] for number in spread_over(len(sample), max(room, 1))]
    chosen, best = None, _ceiling(sample, None)
    for halvings, method in enumerate(finer, 1):
        if best + halvings * _LEAST_GAIN >= 1:  # Not even a perfect fit would pay.
            break
        progress.info("trying smaller regions")
        if (worth := _ceiling(sample, method) - halvings * _LEAST_GAIN) > best:
            chosen, best = method, worth
    return chosen


def _ever_finer(sample: Sequence[Example], images: int, resized: bool) -> Iterator[Method]:
    """Segmenters with twice the regions of the last, from the default on, while time allows.

    Images that are resized get a number of regions, and others a size.
    """
    regions, size = np.median([wanted_regions(each.raster, None, None) for each in sample], axis=0)
    area, photo = regions * size, is_photo(sample[0].raster)
    most = min(_REGIONS_A_PHOTO if resized else _REGIONS_A_MAP, _REGIONS_IN_ALL / images)
    least = _LEAST_IN_PHOTOS if photo else _LEAST_SUPERPIXEL
    while 2 * regions <= most and size / 2 >= least:
        regions, size = 2 * regions, size / 2
        options = {"regions": round(regions)} if resized else {"size": round(size)}
        yield Method(DEFAULT_SEGMENTER, options)
    if not photo and area <= most:
        yield Method("pixels")


def _ceiling(sample: Sequence[Example], method: Method | None) -> float:
    """The merit of giving each region its commonest true label."""
    truths = [each.truth if method is None else _truth(each, method) for each in sample]
    parts = ((truth, truth.argmax(axis=1), np.zeros(len(truth), np.int32)) for truth in truths)
    return Validation.of(parts).merit


def _truth(example: Example, method: Method) -> Ints:
    ids = segment(example.raster, method.name, method.options)
    graph = RegionGraph.from_segments(ids, example.raster)
    return truth_histogram(graph, example.mask, example.truth.shape[1])
