"""Images paired with true masks, and how well labels agree with those, pixel by pixel."""

import math
from collections.abc import Sequence
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.io.folders import (
    MASK_SUFFIXES,
    SEGMENT_SUFFIXES,
    find_inputs,
    is_pattern,
    note_passed_over,
    pair_by_stem,
)
from csp_iu.io.legends import IGNORED
from csp_iu.io.masks import Mask, label_values, read_mask
from csp_iu.io.pairing import no_partner
from csp_iu.io.paths import holds_polygons, is_yolo, source_path
from csp_iu.io.pixels.alignment import require_same_grid
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.language import KnowledgeBase
from csp_iu.learning.training_set import Example
from csp_iu.problem.scene import Scene
from csp_iu.scene import RegionGraph

# A file, a folder, an array, or a list of files or arrays.
Sources = PixelSource | Sequence[PixelSource]
# An image, its mask and perhaps its segments.
Pair = tuple[PixelSource, ...]


def paired(images: Sources, masks: Sources, segments: Sources | None = None) -> list[Pair]:
    """A folder of masks or of segments pairs by stem, and a list by position."""
    given = _listed(images)
    if isinstance(masks, str | PathLike) and all(isinstance(each, Path) for each in given):
        files = [each for each in given if isinstance(each, Path)]
        given, partners = _by_stem(files, Path(masks))
    elif len(partners := _listed(masks)) != len(given) or not given:
        raise InputError(f"there are {len(given)} image(s) and {len(partners)} mask(s)")
    columns = [given, partners]
    if segments is not None:
        columns.append(_segments_for(given, segments))
    used = map(source_path, chain.from_iterable(columns))
    note_passed_over(map(source_path, (images, masks, segments)), used)
    return list(zip(*columns, strict=True))


def _segments_for(images: list[PixelSource], segments: Sources) -> list[PixelSource]:
    """One file of polygons may serve all the images."""
    files = [each for each in images if isinstance(each, Path)]
    if isinstance(segments, str | PathLike) and len(files) == len(images):
        found = pair_by_stem(files, segments, SEGMENT_SUFFIXES)
        if None in found:
            raise no_partner(files[found.index(None)], Path(segments))
        return list(filter(None, found))
    if isinstance(segments, str | PathLike) and holds_polygons(Path(segments)):
        return [Path(segments)] * len(images)
    if len(listed := _listed(segments)) != len(images):
        raise InputError(f"there are {len(images)} image(s) and segments for {len(listed)}")
    return listed


def _by_stem(images: list[Path], place: Path) -> tuple[list[PixelSource], list[PixelSource]]:
    """The images that have masks in `place`, and those. Only YOLO may leave an image without."""
    if is_pattern(place):  # The masks may lie among the images.
        own = {path.resolve() for path in find_inputs([place], MASK_SUFFIXES)}
        images = [path for path in images if path.resolve() not in own] or images
    masks = dict(zip(images, pair_by_stem(images, place), strict=True))
    found = {image: mask for image, mask in masks.items() if mask is not None}
    are_yolo = (mask.suffix.lower() == ".txt" and is_yolo(mask) for mask in found.values())
    if len(found) < len(masks) and not all(are_yolo):
        raise no_partner(next(image for image in images if image not in found), place)
    return [*found], [*found.values()]


def read_example(pair: Pair, kb: KnowledgeBase) -> Example:
    image, truth, *segments = pair
    scene = Scene.from_image(image, *segments).understood_by(kb)
    assert scene.raster is not None
    mask = read_mask(truth, kb, grid=scene.raster)
    require_same_grid(scene.raster, mask, file=source_path(truth))
    graph = scene.regions(kb)
    histogram = truth_histogram(graph, mask.labels, len(kb.labels))
    has_gaps = graph.total_area < mask.labels.size or mask.labels.min() < 0
    name = str(source_path(image) or scene.name)
    nodata = _nodata(mask, kb) if has_gaps else None
    return Example(name, graph, mask.labels, histogram, nodata, mask.void)


def _nodata(mask: Mask, kb: KnowledgeBase) -> int:
    """The mask's own nodata value if `ignore` can hold it, and else one that no label has."""
    own, taken = mask.stored.nodata, kb.used_values
    if isinstance(own, int | float) and 0 <= own <= 65535 and not own % 1 and own not in taken:
        return int(own)
    return int(label_values(np.array(IGNORED), kb))


def _listed(sources: Sources) -> list[PixelSource]:
    if isinstance(sources, str | PathLike):
        return list(find_inputs([sources]))
    if isinstance(sources, list | tuple):
        return [Path(each) if isinstance(each, str) else each for each in sources]
    return [np.asanyarray(sources)]


def truth_histogram(graph: RegionGraph, truth_positions: Ints, n_labels: int) -> Ints:
    """(regions, labels): each region's pixels of each true label.

    `truth_positions` (H, W) is -1 where unlabelled. Pixels in no region are left out.
    """
    regions = graph.region_map
    counted = (regions >= 0) & (truth_positions >= 0)
    cells = regions[counted].astype(np.int64) * n_labels + truth_positions[counted]
    return np.bincount(cells, minlength=len(graph) * n_labels).reshape(-1, n_labels)


def confusion_from(histogram: Ints, labels: Ints) -> Ints:
    """`confusion` from a `truth_histogram`, which serves any number of labellings."""
    by_given = np.zeros((histogram.shape[1],) * 2, np.int64)
    np.add.at(by_given, labels, histogram)
    return by_given.T


def confusion(graph: RegionGraph, labels: Ints, truth_positions: Ints, n_labels: int) -> Ints:
    """(L, L) pixel counts, with a row for each true label and a column for each given one."""
    return confusion_from(truth_histogram(graph, truth_positions, n_labels), labels)


def accuracy(confusion: Ints) -> float:
    """The share of the pixels that are right, or NaN if there are none."""
    return float(confusion.trace() / total) if (total := confusion.sum()) else math.nan


def mean_iou(confusion: Ints) -> float:
    """Mean intersection over union, of the labels that are true or given somewhere."""
    both = confusion.diagonal()
    either = confusion.sum(axis=0) + confusion.sum(axis=1) - both
    present = either > 0
    return float((both[present] / either[present]).mean()) if present.any() else math.nan
