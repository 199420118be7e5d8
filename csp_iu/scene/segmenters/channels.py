"""Any raster as a small image of at most three channels, on the scale of CIELAB."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Ints
from csp_iu.scene.raster import Raster
from csp_iu.scene.windows import Box

Channels = NDArray[np.float32]
_Samples = NDArray[np.floating]

_SAMPLES_ACROSS = 3  # A block's mean is taken from 3 by 3 of its pixels, for speed.
_SURVEYED_PIXELS = 250_000  # Enough to fit the principal components that all windows share.
_PERCENTILE_SAMPLES = 20_000
_SPREAD = 25  # About the standard deviation of a photo in CIELAB.
_NODATA = -50  # Unlike any colour, so that regions end where the data does.

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)
# Linear sRGB to XYZ relative to the D65 white, and their cube roots to L + 16, a and b.
_TO_XYZ = np.array([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]])
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])


def channels(raster: Raster, factor: int) -> Channels:
    """(h, w, up to 3), with a pixel for each block of `factor` by `factor`."""
    return next(windowed_channels(raster, (factor, factor), [(slice(None), slice(None))]))


def windowed_channels(
    raster: Raster, block: Sequence[int], boxes: Sequence[Box]
) -> Iterator[Channels]:
    """`channels` for each box in turn, with a cell for each block of these sides.

    A colour has the same values in every box.
    """
    is_rgb = raster.pixels.dtype == np.uint8 and raster.band_names == ("red", "green", "blue")
    starts = [np.arange(0, side, step) for side, step in zip(raster.shape, block, strict=True)]
    project = None
    if len(boxes) > 1 and not is_rgb:
        step = 1 + int((math.prod(map(len, starts)) / _SURVEYED_PIXELS) ** (1 / len(block)))
        values, valid = _reduced(raster, block, [each[::step] for each in starts])
        project = _principal_components(values[valid]) if valid.any() else None
    for box in boxes:
        values, valid = _reduced(raster, block, [starts[axis][at] for axis, at in enumerate(box)])
        if is_rgb:
            result = _lab(values.round().astype(np.uint8))
        else:
            samples = values[valid]
            components = (project or _principal_components(samples))(samples)
            result = np.empty((*valid.shape, components.shape[1]), np.float32)
            result[valid] = components
        result[~valid] = _NODATA
        yield result


def as_raster(image: Channels) -> Raster:
    """The channels as named bands, so that they are not taken for the colours of a photo."""
    return Raster(image, bands=tuple("123")[: image.shape[-1]])


def has_data(image: Channels) -> Bools:
    """(h, w): False where `channels` found nodata."""
    return np.asarray((image != _NODATA).any(axis=-1))


def _reduced(raster: Raster, block: Sequence[int], starts: list[Ints]) -> tuple[_Samples, Bools]:
    """The mean of a few valid pixels in each block that starts here, and whether it has any."""
    shape = tuple(map(len, starts))
    dtype = np.float32 if raster.pixels.itemsize <= 2 else np.float64
    total, count = np.zeros((*shape, raster.pixels.shape[-1]), dtype), np.zeros((*shape, 1), dtype)
    masks = None if raster.valid is None else _samples(raster.valid[..., None], block, starts)
    for sample in _samples(raster.pixels, block, starts):
        if masks is None:
            total += sample
            count += 1
        else:
            valid = next(masks)
            total += np.where(valid, sample, 0)
            count += valid
    return total / np.maximum(count, 1), count[..., 0] > 0


def _samples(
    array: NDArray[Any], block: Sequence[int], starts: list[Ints]
) -> Iterator[NDArray[Any]]:
    """For each of a few places in a block, the cell there in every block."""

    def along(part: NDArray[Any], axis: int) -> Iterator[NDArray[Any]]:
        across = min(block[axis], _SAMPLES_ACROSS)
        for offset in (2 * np.arange(across) + 1) * block[axis] // (2 * across):
            cells = np.minimum(starts[axis] - starts[axis][0] + offset, part.shape[axis] - 1)
            # `take` would first copy the whole window.
            taken = part.take(cells, axis) if axis else part[cells]
            yield from along(taken, axis + 1) if axis + 1 < len(block) else [taken]

    window = (slice(each[0], each[-1] + side) for each, side in zip(starts, block, strict=True))
    return along(array[tuple(window)], 0)


def _lab(rgb: NDArray[np.uint8]) -> Channels:
    """As `skimage.color.rgb2lab`, which takes longer than segmenting does."""
    xyz = _LINEAR.astype(np.float32).take(rgb.reshape(-1, 3)) @ _TO_XYZ.T.astype(np.float32)
    roots = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    lab = roots @ _TO_LAB.T.astype(np.float32)
    lab[:, 0] -= 16
    return np.asarray(lab.reshape(rgb.shape), np.float32)


def _principal_components(samples: _Samples) -> Callable[[_Samples], _Samples]:
    """The map to up to three components of (k, B) samples, each band scaled to its own spread."""
    if not len(samples):
        return lambda values: values[:, :1]
    # Percentiles, so that a few wild values do not flatten everything else.
    some = samples[:: 1 + len(samples) // _PERCENTILE_SAMPLES]
    low, middle, high = np.percentile(some, (2, 50, 98), axis=0)
    spread = np.where(high > low, high - low, np.ptp(samples, axis=0))

    def scaled(values: _Samples) -> _Samples:
        return np.asarray(np.clip((values - middle) / np.where(spread > 0, spread, 1), -2, 2))

    centred = scaled(samples)
    centred -= (mean := centred.mean(axis=0))
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    gain = _SPREAD / (variances[-3:].sum() ** 0.5 or 1)
    return lambda values: (scaled(values) - mean) @ axes[:, -3:] * gain
