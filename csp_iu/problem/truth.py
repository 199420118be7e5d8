"""The truth about an image or a mask, laid on its pixels: a mask, shapes, polygons or points."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.errors import ElsewhereError, InputError, UnsizedError
from csp_iu.io.folders import some_of
from csp_iu.io.legends import IGNORED, background_of, value_legend
from csp_iu.io.masks import Mask, label_values, read_mask
from csp_iu.io.paths import holds_polygons, source_path
from csp_iu.io.pixels.alignment import OnGrid, grid_of, require_same_grid
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.volumes.reading import read_pixels_or_voxels
from csp_iu.language import KnowledgeBase
from csp_iu.learning.training_set import Example
from csp_iu.metrics import truth_histogram
from csp_iu.problem.pairs import Pair, is_table, shares_a_truth
from csp_iu.problem.scene import Scene
from csp_iu.scene import Raster, RegionGraph

if TYPE_CHECKING:
    from csp_iu.io.points import Points

Truth: TypeAlias = "Mask | Points"

_PIXELS_SAMPLED = 10_000  # Enough to show that a photo has more values than there are labels.

_log = logging.getLogger(__name__)


def read_truth(
    source: PixelSource, kb: KnowledgeBase, grid: OnGrid, *, may_miss: bool = False
) -> Truth:
    """Polygons or points that all miss the grid are refused, unless they `may_miss`."""
    path = source_path(source)
    if path is not None and (holds_polygons(path) or is_table(path)):
        from csp_iu.io.points import read_points  # Most runs need not import rasterio.

        if (points := read_points(path, kb, grid_of(grid), may_miss=may_miss)) is not None:
            return points
    try:
        return read_mask(source, kb, grid=grid)
    except ElsewhereError:
        if not may_miss:
            raise
    blank = np.full(grid.shape, background_of(kb), np.int16)
    return Mask(blank, Stored(label_values(blank, kb)[..., None]), value_legend(kb), None)


def true_labels(truth: Truth, grid: OnGrid, name: str = "the image") -> Ints:
    """A label position or -1 for each pixel of a grid, which messages call by its `name`."""
    if not isinstance(truth, Mask):
        return truth.painted(grid.shape)
    require_same_grid(grid, truth, name, "the truth", truth.stored.path)
    return truth.labels


def mask_with_truth(
    source: PixelSource, true_source: PixelSource, kb: KnowledgeBase, *, is_shared: bool = False
) -> tuple[Mask, Truth]:
    """A finished mask and its truth, on one grid. Whichever says more of that is read first.

    A truth that `is_shared` has the polygons or points of several masks.
    """
    path, true_path = source_path(source), source_path(true_source)
    try:
        mask = read_mask(source, kb)
    except UnsizedError:
        truth: Truth = (sized := _with_its_own_size(true_source, kb, path))
        mask = read_mask(source, kb, grid=sized)
    else:
        if is_shared:
            _require_place(mask, "masks", true_path)
        truth = read_truth(true_source, kb, mask, may_miss=is_shared)
    if isinstance(truth, Mask):
        if _is_oriented(truth) and not _is_oriented(mask):
            mask = read_mask(source, kb, grid=truth)
        require_same_grid(mask, truth, str(path or "the mask"), "the truth", true_path)
    return mask, truth


def _require_place(grid: OnGrid, kind: str, truth: Path | None) -> None:
    if grid.georeference is None:
        problem = f"one file can serve several {kind} only if they are georeferenced"
        raise InputError(f"{problem}; give a folder, paired by stem", truth)


def _with_its_own_size(truth: PixelSource, kb: KnowledgeBase, mask: Path | None) -> Mask:
    if (path := source_path(truth)) is None or not is_table(path):
        with suppress(UnsizedError):
            return read_mask(truth, kb)
    problem = "neither this nor its truth states the size of the image"
    raise InputError(f"{problem}; give one of them as pixels, COCO or LabelMe", mask)


def _is_oriented(mask: Mask) -> bool:
    return mask.placement is not None and mask.placement.is_oriented


def is_finished_mask(image: PixelSource, kb: KnowledgeBase) -> bool:
    """Whether a supposed image holds only labels' values or colours, and is not blank."""
    if kb.instance_label is not None:  # Any value at all would be an id.
        return False
    with suppress(InputError):
        pixels = read_pixels_or_voxels(image, lambda _: True, None).pixels
        # Decoding a photo's millions of colours would be slow, and a sample shows it to be one.
        sample = pixels[..., 0].flat[:: 1 + pixels[..., 0].size // _PIXELS_SAMPLED]
        if len(np.unique(sample)) <= len(kb.used_values) + len(kb.ignore) + 1:
            return bool(np.ptp(read_mask(image, kb).labels))
    return False


def with_labels(pairs: list[Pair], kb: KnowledgeBase) -> list[Pair]:
    """Less the images that are all nodata, or that a shared file of polygons or points misses."""
    is_shared, path = shares_a_truth(pairs), source_path(pairs[0][1])
    kept, empty, missed = list[Pair](), list[str](), list[str]()
    for pair in pairs:
        raster = (scene := _scene(pair, kb)).raster
        assert raster is not None
        name, valid = Path(source_path(pair[0]) or scene.name).name, raster.valid
        if valid is not None and not valid.any():
            empty.append(name)
        elif is_shared and not _is_labelled(raster, pair[1], kb):
            missed.append(name)
        else:
            kept.append(pair)
    if not kept and missed:
        raise InputError("nothing here lies on any of the images; check the CRS of both", path)
    if not kept:
        raise InputError("every pixel of every image is nodata", source_path(pairs[0][0]))
    if empty:
        _log.warning("Passed over %s, where every pixel is nodata.", some_of(empty))
    if missed:
        _log.info("%s: passed over %s, which it has nothing on.", path, some_of(missed))
    return kept


def _is_labelled(raster: Raster, truth: PixelSource, kb: KnowledgeBase) -> bool:
    """Whether shared polygons or points lie on any of an image's data."""
    _require_place(raster, "images", source_path(truth))
    labels = true_labels(read_truth(truth, kb, raster, may_miss=True), raster)
    return bool((labels if raster.valid is None else labels[raster.valid]).max() >= 0)


def _scene(pair: Pair, kb: KnowledgeBase) -> Scene:
    image, _, *segments = pair
    scene = image if isinstance(image, Scene) else Scene.from_image(image, *segments)
    return scene.understood_by(kb)


def read_example(pair: Pair, kb: KnowledgeBase) -> Example:
    (image, source, *_), scene = pair, _scene(pair, kb)
    assert scene.raster is not None
    truth = read_truth(source, kb, scene.raster)
    labels, name = true_labels(truth, scene.raster), str(source_path(image) or scene.name)
    return example_of(name, scene.regions(kb), truth, labels, kb, scene.has_regions)


def example_of(
    name: str, graph: RegionGraph, truth: Truth, labels: Ints, kb: KnowledgeBase, has_regions: bool
) -> Example:
    """`labels` are the `true_labels` of the truth."""
    mask = truth if isinstance(truth, Mask) else None
    histogram = truth_histogram(graph, labels, len(kb.labels))
    has_gaps = graph.total_area < labels.size or labels.min() < 0
    nodata = _nodata(mask, kb) if has_gaps else None
    return Example(name, graph, labels, histogram, nodata, mask.void if mask else None, has_regions)


def _nodata(mask: Mask | None, kb: KnowledgeBase) -> int:
    """The mask's own nodata value if `ignore` can hold it, and else one that no label has."""
    own, taken = mask.stored.nodata if mask else None, kb.used_values
    if isinstance(own, int | float) and 0 <= own <= 65535 and not own % 1 and own not in taken:
        return int(own)
    return int(label_values(np.array(IGNORED), kb))
