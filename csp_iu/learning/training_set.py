"""Labelled images, and more made from them by data augmentation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.evidence.descriptors import Canvas, Sites
from csp_iu.evidence.descriptors.canvas import resized
from csp_iu.language.schema import OUTLINE_WIDTH
from csp_iu.scene import Raster, RegionGraph
from csp_iu.scene.voids import Voids

_IMAGES_SAMPLED, _PIXELS_SAMPLED = 16, 16_000_000
_FEWEST_SAMPLED = 3  # One tile of a map may be all sea.
_DENSE = 0.8  # The labelled share of a mask that is meant to be whole.
_MOSTLY = 0.6  # With a smaller share, narrow voids are the gaps between points, and no outlines.
_WIDEST_GAP = 4  # pixels: labels that are nearer than this still show where the borders run
_CELLS, _LEAST_FOR_FRAMING = 4, 6  # along each side; and masks
_PRIOR_COUNT = 0.005  # of a mask, so that a label in a new cell is no infinite surprise
_LEAST_TOLD_BY_PLACE = 0.02  # of the labels' entropy

_MOST_CROPPED = 0.3  # of the height, and of the width
_LOG_ZOOM = 0.22  # up to a quarter larger or a fifth smaller
_LOG_CONTRAST = (0.15, 0.3)  # standard deviations, for lightness and for colour
_SHIFT = (5, 2, 3)  # standard deviations, in CIELAB


@dataclass(frozen=True, eq=False)
class Example:
    """An image's regions, and what its mask says of them."""

    name: str
    graph: RegionGraph
    mask: Ints  # (H, W): label positions, and -1 where unlabelled
    truth: Ints  # (regions, labels): pixels
    nodata: int | None = None  # a mask value for "not labelled", if any pixel is so
    void: Bools | None = None  # the pixels that `ignore` lists, which may be outlines
    has_regions: bool = False  # whether the user gave them, so that they are never cut

    @property
    def raster(self) -> Raster:
        assert self.graph.raster is not None
        return self.graph.raster

    @property
    def coverage(self) -> float:
        """The share of the regions' area that is labelled."""
        return float(self.truth.sum() / max(self.graph.total_area, 1))

    @property
    def is_dense(self) -> bool:
        """Whether the mask is meant to be whole. Void outlines count as labelled."""
        if self.void is None or not _MOSTLY < self.coverage < _DENSE:
            return self.coverage >= _DENSE
        outlines = Voids(self.mask >= 0, self.void, OUTLINE_WIDTH).narrow
        return bool(self.coverage + outlines.sum() / self.graph.total_area >= _DENSE)

    @cached_property
    def gap(self) -> float:
        """The median distance in pixels from the regions' pixels to the nearest labelled one."""
        if self.coverage > 0.5:  # The median pixel is labelled itself.
            return 0
        inside = self.graph.region_map >= 0
        return float(np.median(distances_to(inside & (self.mask >= 0))[inside]))


# Examples are read when they are needed, so that the images need not fit in memory together.
Examples = Sequence[Callable[[], Example]]


def spread_over(count: int, most: int) -> list[int]:
    """Up to `most` evenly spaced indices below `count`."""
    return list(np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist())


def sample_of(examples: Examples) -> list[Example]:
    """Some evenly spaced examples, which fit in memory together, going by the first."""
    first = examples[0]()
    most = min(_IMAGES_SAMPLED, max(_PIXELS_SAMPLED // first.mask.size, _FEWEST_SAMPLED))
    return [first, *(examples[number]() for number in spread_over(len(examples), most)[1:])]


def distances_to(chosen: Bools) -> Floats:
    """Each pixel's distance from the nearest that is chosen, or infinity if none is."""
    from scipy.ndimage import distance_transform_edt

    if not chosen.any():
        return np.full(chosen.shape, np.inf)
    return np.asarray(distance_transform_edt(~chosen))


def hide_borders(examples: Sequence[Example]) -> bool:
    """Whether the labels lie far apart, as training polygons and scribbles do.

    Those keep to the middle of things. Blurring then never shows as a mistake, so validation
    would choose the largest regions, the widest descriptors and the heaviest smoothing.
    """
    return bool(np.median([each.gap for each in examples]) > _WIDEST_GAP)


def are_framed(examples: Sequence[Example]) -> bool:
    """Whether a pixel's place tells of its label, as in photos of scenes and not in tiles of a map.

    Each mask is predicted from the others, cell by cell of a coarse grid. Too few cannot tell.
    """
    if len(examples) < _LEAST_FOR_FRAMING:
        return True
    counts = np.array([_labels_by_cell(each) for each in examples])
    others = counts.sum(axis=0) - counts + _PRIOR_COUNT
    overall = others.sum(axis=1, keepdims=True)
    with_place, without = (
        -(counts * np.log(each / each.sum(axis=2, keepdims=True))).sum()
        for each in (others, overall)
    )
    return bool(with_place < (1 - _LEAST_TOLD_BY_PLACE) * without)


def _labels_by_cell(example: Example) -> Floats:
    """(cells, labels): the shares of a mask's labelled pixels."""
    row, column = ((example.graph.feature(axis) * _CELLS).astype(np.int64) for axis in "yx")
    counts = np.zeros((_CELLS**2, example.truth.shape[1]))
    np.add.at(counts, row * _CELLS + column, example.truth)
    return counts / max(counts.sum(), 1)


def turned(canvas: Canvas, random: np.random.Generator) -> Canvas:
    """In any of the seven other ways that a square can lie, each reached by alternate flips."""
    for flip in range(random.integers(1, 8)):
        canvas = canvas.transposed() if flip % 2 else canvas.mirrored()
    return canvas


def augmented(canvas: Canvas, random: np.random.Generator) -> tuple[Canvas, Ints]:
    """A photo as if framed, zoomed and lit in another way, and the regions that remain in it.

    Any other image comes back unchanged.
    """
    if canvas.band_means is not None:
        return canvas, np.arange(len(canvas.sites))
    canvas, kept = _cropped(canvas, random)
    zoom, sites = np.exp(random.uniform(-_LOG_ZOOM, _LOG_ZOOM)), canvas.sites
    shape = max(1, round(sites.shape[0] * zoom)), max(1, round(sites.shape[1] * zoom))
    bands = np.moveaxis(canvas.channels, 2, 0)
    channels = np.dstack([resized(np.ascontiguousarray(band), shape) for band in bands])
    middle = channels.mean(axis=(0, 1)) * (1, 0, 0)
    gain = np.exp(random.normal(0, _LOG_CONTRAST, 2))[[0, 1, 1]]
    channels *= gain.astype(np.float32)
    channels += (middle * (1 - gain) + random.normal(0, _SHIFT)).astype(np.float32)
    return replace(canvas, sites=sites.resampled(shape), channels=channels), kept


def _cropped(canvas: Canvas, random: np.random.Generator) -> tuple[Canvas, Ints]:
    """Cut strips off one side and off the top or bottom, in whole tokens if there are any."""
    sites, tokens = canvas.sites, canvas.tokens
    cells = np.array(sites.shape if tokens is None else tokens.shape[:2])
    cut = (random.uniform(0, _MOST_CROPPED, 2) * cells).astype(int)
    start = cut * random.integers(2, size=2)
    stop = start + cells - cut
    first, last = start * sites.shape // cells, -(-stop * sites.shape // cells)
    centres = (sites.centres * sites.shape - first) / (last - first)
    kept = np.flatnonzero(((centres >= 0) & (centres < 1)).all(axis=1))
    numbers = np.full(len(sites) + 1, -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    window = tuple(map(slice, first, last))
    return Canvas(
        Sites(numbers[sites.region_map[window]], centres[kept]),
        canvas.channels[window],
        tokens=None if tokens is None else tokens[tuple(map(slice, start, stop))],
    ), kept
