"""Colour and texture at each pixel: words from fixed vocabularies, and responses to filters.

The words are a colour name and, at three scales, a gradient's direction and strength and a
uniform local binary pattern (Ojala, Pietikäinen and Mäenpää, 2002). The filters are learned from
small patches, also at three scales (Coates and Ng, 2012).
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from csp_iu.arrays import Ints, Singles

_HUES, _LIGHTS, _GREYS = 10, 3, 8
_CHROMA_STEPS = (3, 9, 22)  # In CIELAB. Below the first, a pixel is grey.
_COLOUR_WORDS = _GREYS + len(_CHROMA_STEPS) * _HUES * _LIGHTS

_DIRECTIONS = 8
_GRADIENT_STEPS = (0.7, 2, 6, 16)  # Below the second, the direction is noise.
_GRADIENT_WORDS = 2 + (len(_GRADIENT_STEPS) - 1) * _DIRECTIONS

_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
_PATTERN_MARGIN = 0.6  # A neighbour must be this much lighter, so that noise sets no bit.
_PATTERN_WORDS = 59  # The 58 uniform patterns, and one for the rest.

_SCALES, _PATTERN_SCALES = 3, 2
WORDS = _COLOUR_WORDS + _SCALES * _GRADIENT_WORDS + _PATTERN_SCALES * _PATTERN_WORDS

_SIDE = 6  # of a patch
_STRIDES = (2, 2, 1)  # at full, half and quarter size
_NOISE = 4  # The variance below which a patch counts as flat.

CELLS = tuple(stride * 2**scale for scale, stride in enumerate(_STRIDES))
PATCH_VALUES = _SIDE**2

_COLOUR_SIDE = 4
COLOUR_PATCH_VALUES = 3 * _COLOUR_SIDE**2
_COLOUR_GAINS = np.array([1, 2, 2], np.float32)  # Colour varies less than lightness does.

_ORIENTATION_SCALES = 4


def _uniform_patterns() -> Ints:
    """A word for each ring of 8 bits with at most two changes, and word 0 for all the others."""
    rings = np.arange(256, dtype=np.uint8)
    is_uniform = np.bitwise_count(rings ^ (rings << 1 | rings >> 7)) <= 2
    return np.asarray(np.cumsum(is_uniform) * is_uniform, np.uint16)


_PATTERNS = _uniform_patterns()


def pixel_codes(channels: Singles) -> NDArray[np.uint16]:
    """(6, h, w): each pixel's words, numbered below `WORDS`."""
    height, width = channels.shape[:2]
    light = np.ascontiguousarray(channels[..., 0])
    layers = [(_colours(light, channels[..., 1], channels[..., 2]), _COLOUR_WORDS, 1)]
    for scale in range(_SCALES):
        layers.append((_gradient_words(light), _GRADIENT_WORDS, 2**scale))
        if scale < _PATTERN_SCALES:
            layers.append((_patterns(light), _PATTERN_WORDS, 2**scale))
        light = _halved(light)
    codes, first = np.empty((len(layers), height, width), np.uint16), 0
    for layer, (words, count, step) in zip(codes, layers, strict=True):
        layer[:] = (words + first).repeat(step, axis=1).repeat(step, axis=0)[:height, :width]
        first += count
    return codes


def gradients(light: Singles) -> tuple[Singles, Singles]:
    """Central differences, down and across."""
    padded = np.pad(light, 1, mode="edge")
    return padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]


def edge_strengths(channels: Singles) -> Singles:
    """(h, w, 2): of horizontal and of vertical edges in the first channel."""
    return np.asarray(np.sqrt(np.abs(gradients(channels[..., 0]))).transpose(1, 2, 0))


def _colours(light: Singles, a: Singles, b: Singles) -> Ints:
    chroma = _level(a, b, _CHROMA_STEPS)
    hue = _sector(b, a, _HUES) % _HUES
    shade = np.clip(light * 0.01, 0, 0.999)
    coloured = ((chroma - 1) * _HUES + hue) * _LIGHTS + (shade * _LIGHTS).astype(np.uint16)
    return np.asarray(np.where(chroma > 0, _GREYS + coloured, (shade * _GREYS).astype(np.uint16)))


def _gradient_words(light: Singles) -> Ints:
    down, across = gradients(light)
    strength = _level(down, across, _GRADIENT_STEPS)
    direction = _sector(down, across, 2 * _DIRECTIONS) % _DIRECTIONS
    directed: Ints = 2 + (strength - 2) * _DIRECTIONS + direction
    return np.where(strength > 1, directed, strength)


def _patterns(light: Singles) -> Ints:
    height, width = light.shape
    padded, centre = np.pad(light, 1, mode="edge"), light + _PATTERN_MARGIN
    ring = np.zeros(light.shape, np.uint8)
    for row, column in _RING:
        ring += ring + (padded[row : row + height, column : column + width] > centre)
    return _PATTERNS.take(ring)


def _level(y: Singles, x: Singles, steps: tuple[float, ...]) -> NDArray[np.uint16]:
    """How many of the steps each vector's length exceeds."""
    squared, level = y * y + x * x, np.zeros(y.shape, np.uint16)
    for step in steps:
        level += squared > step**2
    return level


def _sector(y: Singles, x: Singles, sectors: int) -> NDArray[np.uint16]:
    """The nearest of so many evenly spaced directions. The x axis has the number `sectors`."""
    return np.asarray(np.arctan2(y, x) * (sectors / (2 * np.pi)) + (sectors + 0.5), np.uint16)


def _halved(image: Singles) -> Singles:
    odd_sides = [(0, size % 2 if axis < 2 else 0) for axis, size in enumerate(image.shape)]
    even = np.pad(image, odd_sides, mode="edge")
    return np.asarray((even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]) / 4)


def patch_grids(channels: Singles) -> Iterator[Singles]:
    """(rows, columns, PATCH_VALUES) for each of `CELLS`: lightness, at a standard contrast."""
    return _patch_grids(channels[..., :1], _SIDE)


def colour_patch_grids(channels: Singles) -> Iterator[Singles]:
    """(rows, columns, COLOUR_PATCH_VALUES) for each of `CELLS`: smaller patches, in colour."""
    return _patch_grids(channels[..., :3] * _COLOUR_GAINS, _COLOUR_SIDE)


def _patch_grids(image: Singles, side: int) -> Iterator[Singles]:
    """Each channel of a patch loses its mean, and all are scaled together."""
    margin, average = (side // 2, (side - 1) // 2), np.full((side**2, 1), side**-2, np.float32)
    for stride in _STRIDES:
        padded = np.pad(image, [margin, margin, (0, 0)], mode="edge")
        windows = sliding_window_view(padded, (side, side), axis=(0, 1))[::stride, ::stride]
        planes = windows.copy().reshape(-1, side**2)
        planes -= planes @ average
        patches = planes.reshape(*windows.shape[:2], -1)
        variances = np.einsum("yxi,yxi->yx", patches, patches) / patches.shape[2]
        patches /= np.sqrt(variances + _NOISE)[..., None]
        yield patches
        image = _halved(image)


def orientation_grids(channels: Singles) -> Iterator[Singles]:
    """(rows, columns, 5), at full size and ever smaller: each gradient's strength, and harmonics.

    Those are the strength times the cosine and sine of twice the gradient's angle, and of four
    times. In a mean, the first pair survives where edges are parallel, and the second also where
    they are at right angles.
    """
    light = channels[..., 0]
    for _ in range(_ORIENTATION_SCALES):
        down, across = gradients(light)
        length = np.sqrt(down * down + across * across)
        strength = np.sqrt(length) * length / (length + 1)  # Faint gradients are mostly noise.
        twice = ((across + 1j * down) / (length + 1e-3)) ** 2
        harmonics = (part for each in (twice, twice**2) for part in (each.real, each.imag))
        yield np.dstack([strength, *(strength * each for each in harmonics)])
        light = _halved(light)


def responses(patches: Singles, filters: Singles) -> Singles:
    """(rows, columns, K): how far each of `filters` (values, K) responds above 1."""
    values = patches.reshape(-1, len(filters)) @ filters
    values -= 1
    np.maximum(values, 0, out=values)
    return values.reshape(*patches.shape[:2], -1)
