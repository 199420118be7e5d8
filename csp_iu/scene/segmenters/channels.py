"""Any raster as a small image of at most three channels, on the scale of CIELAB."""

from collections.abc import Callable, Iterator, Sequence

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
    return next(windowed_channels(raster, factor, [(slice(None), slice(None))]))


def windowed_channels(raster: Raster, factor: int, boxes: Sequence[Box]) -> Iterator[Channels]:
    """`channels` for each box in turn. A colour has the same values in every box."""
    is_rgb = raster.pixels.dtype == np.uint8 and raster.band_names == ("red", "green", "blue")
    rows, columns = (np.arange(0, side, factor) for side in raster.shape)
    project = None
    if len(boxes) > 1 and not is_rgb:
        step = 1 + int((len(rows) * len(columns) / _SURVEYED_PIXELS) ** 0.5)
        values, valid = _reduced(raster, factor, rows[::step], columns[::step])
        project = _principal_components(values[valid]) if valid.any() else None
    for box in boxes:
        values, valid = _reduced(raster, factor, rows[box[0]], columns[box[1]])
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
    return Raster(image, bands=tuple("123")[: image.shape[2]])


def has_data(image: Channels) -> Bools:
    """(h, w): False where `channels` found nodata."""
    return np.asarray((image != _NODATA).any(axis=2))


def _reduced(raster: Raster, factor: int, rows: Ints, columns: Ints) -> tuple[_Samples, Bools]:
    """The mean of a few valid pixels in each block that starts here, and whether it has any."""
    within = np.s_[:, columns[0] : columns[-1] + factor]
    pixels, columns = raster.pixels[within], columns - columns[0]
    across = min(factor, _SAMPLES_ACROSS)
    offsets = (2 * np.arange(across) + 1) * factor // (2 * across)
    dtype = np.float32 if raster.pixels.itemsize <= 2 else np.float64
    total = np.zeros((len(rows), len(columns), raster.pixels.shape[2]), dtype)
    count = np.zeros((len(rows), len(columns), 1), dtype)
    for down in offsets:
        lowered = np.minimum(rows + down, len(pixels) - 1)
        some_rows = pixels[lowered]
        for right in offsets:
            sample = some_rows.take(columns + right, axis=1, mode="clip")
            if raster.valid is None:
                total += sample
                count += 1
            else:
                valid = raster.valid[within][lowered]
                valid = valid.take(columns + right, axis=1, mode="clip")[..., None]
                total += np.where(valid, sample, 0)
                count += valid
    return total / np.maximum(count, 1), count[..., 0] > 0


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
