"""Fit what descriptors need before any label is seen: scalings, principal axes and filters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from csp_iu.arrays import Floats, Singles
from csp_iu.errors import InputError
from csp_iu.evidence.descriptors import Canvas, Describer
from csp_iu.evidence.descriptors.canvas import is_photo
from csp_iu.evidence.descriptors.describer import Maps
from csp_iu.evidence.descriptors.texture import colour_patch_grids, patch_grids
from csp_iu.evidence.trained import Recipe
from csp_iu.learning.training_set import Example, are_framed

_ROWS_AN_IMAGE = 5_000  # Plenty for means and covariances.
_LONGEST_SIDE = 640  # Describing takes time in proportion to the pixels.
_LARGEST_TILE = 2_000_000  # pixels: a larger photo is too slow at its own size
_TEXTURE_AXES, _BAND_AXES = 32, 16  # The principal components that are kept.
_FILTERS, _COLOUR_FILTERS = 72, 48  # at each scale
_FILTER_ROUNDS = 12  # of k-means
_WHITENING_FLOOR = 0.1  # Added to each variance, so that whitening does not amplify noise.
_CHANNEL_SPREAD = 25  # That of a photo's lightness.
_CONSTANT_BAND = 1e-30  # A smaller spread cannot be divided by in single precision.


def resizes(recipe: Recipe | None, sample: Sequence[Example]) -> bool:
    """Whether images are brought to one size. A larger map or tile shows more, and not the same."""
    if recipe is not None and recipe.resize is not None:
        return recipe.resize
    if not is_photo(sample[0].raster) or sample[0].raster.georeference is not None:
        return False
    return are_framed(sample) or max(each.mask.size for each in sample) > _LARGEST_TILE


def fit_describer(
    sample: Sequence[Example], recipe: Recipe, groups: Sequence[str], resize: bool
) -> Describer:
    first = sample[0].raster
    photo = is_photo(first)
    if recipe.backbone and not photo:
        raise InputError("a backbone needs RGB or grey photos, and these images have other bands")
    unfitted = np.zeros((0, 0), np.float32)
    describer = Describer(tuple(groups), None, unfitted, unfitted)
    if not photo:
        describer = replace(describer, band_scaling=np.ones((2, first.pixels.shape[2]), np.float32))
    sides, pixels = [], []
    for example in sample:
        raster = example.raster
        require_bands(describer, example)
        sides.append(max(raster.shape))
        pixels.append(
            _thinned(raster.pixels if raster.valid is None else raster.pixels[raster.valid])
        )
    if resize:
        describer = replace(describer, side=min(int(np.median(sides)), _LONGEST_SIDE))
    if not photo:
        describer = _with_bands(describer, np.concatenate(pixels, dtype=np.float64))
    canvases = [describer.canvas(example.graph) for example in sample]
    words = [_thinned(Maps(canvas, describer).cell_words) for canvas in canvases]
    axes, _ = _principal_axes(np.concatenate(words, dtype=np.float64), _TEXTURE_AXES)
    if "colour_patches" in groups:
        filters = _filter_bank(canvases, colour_patch_grids, _COLOUR_FILTERS)
        describer = replace(describer, colour_filters=filters)
    return replace(
        describer,
        texture_axes=axes.astype(np.float32),
        filters=_filter_bank(canvases, patch_grids, _FILTERS),
        backbone=recipe.backbone,
    )


def require_bands(describer: Describer, example: Example) -> None:
    try:
        describer.require_bands(example.raster)
    except InputError as error:
        problem = f"{error.problem}; all examples need the bands of the first"
        raise InputError(problem, example.name) from None


def _with_bands(describer: Describer, pixels: Floats) -> Describer:
    centre, spread = pixels.mean(axis=0), pixels.std(axis=0)
    spread[spread < _CONSTANT_BAND] = 1
    axes, variances = _principal_axes((pixels - centre) / spread, _BAND_AXES)
    axes *= _CHANNEL_SPREAD / (np.sqrt(variances[0]) or 1)
    axes = np.pad(axes, [(0, 0), (0, max(0, 3 - axes.shape[1]))])
    scaling = np.array([centre, spread], np.float32)
    return replace(describer, band_scaling=scaling, band_axes=axes.astype(np.float32))


def _filter_bank(
    canvases: Sequence[Canvas], grids: Callable[[Singles], Iterator[Singles]], count: int
) -> Singles:
    """So many filters for each scale of the `grids`, side by side."""
    patches = [[_thinned(grid) for grid in grids(canvas.channels)] for canvas in canvases]
    scales = (np.concatenate(scale) for scale in zip(*patches, strict=True))
    return np.hstack([_filters(scale, count) for scale in scales], dtype=np.float32)


def _filters(patches: Singles, count: int) -> Floats:
    """(values, count): the centres of spherical k-means on whitened patches."""
    axes, variances = _principal_axes(patches.astype(np.float64), patches.shape[1])
    whitening = (axes / np.sqrt(variances + _WHITENING_FLOOR)) @ axes.T
    whitened = patches @ whitening
    centres = np.random.default_rng(0).normal(size=(patches.shape[1], count))
    for _ in range(_FILTER_ROUNDS):
        likeness = whitened @ centres
        centres += whitened.T @ (likeness * (likeness == likeness.max(axis=1, keepdims=True)))
        centres /= np.linalg.norm(centres, axis=0)
    return np.asarray(whitening @ centres)


def _principal_axes(samples: Floats, most: int) -> tuple[Floats, Floats]:
    centred = samples - samples.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(samples))
    return axes[:, ::-1][:, :most], variances[::-1][:most]


def _thinned(grid: Singles) -> Singles:
    rows = grid.reshape(-1, grid.shape[-1])
    return rows[:: 1 + len(rows) // _ROWS_AN_IMAGE].copy()
