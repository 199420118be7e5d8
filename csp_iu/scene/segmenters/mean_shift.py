"""Mean shift in the joint domain of place and colour (Comaniciu and Meer, 2002)."""

from typing import Annotated

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.graphs import components
from csp_iu.jit import kernel
from csp_iu.registry import Span
from csp_iu.scene.raster import Raster
from csp_iu.scene.segmenters.channels import Channels
from csp_iu.scene.segmenters.split_merge import without_specks
from csp_iu.scene.segmenters.stitching import Amount, at_working_size

_MOST_SHIFTS = 20  # Bounds the time that a slow climb takes.
_SETTLED = 0.01  # A squared shift, in bandwidths.
_SAME_MODE = 0.25  # In colour bandwidths. Any wider, and gradients chain unlike areas together.
_SPECK = 1 / 4  # Of a region's wanted size.
_VISITS_A_SLICE = 2_000_000  # A kernel cannot be interrupted, so it does this much at a time.


def mean_shift(
    raster: Raster,
    *,
    regions: Amount = None,
    size: Amount = None,
    radius: Annotated[float, Span(1, 30)] = 5,
    bandwidth: Annotated[float, Span(0.1, 100)] = 4,
) -> Ints:
    """Move every pixel to its mode, and join the neighbours whose modes lie together."""

    def run(image: Channels, pixels_a_region: float) -> Ints:
        ids = _basins(modes(image, radius, bandwidth), radius, bandwidth)
        return without_specks(ids, image, pixels_a_region * _SPECK)

    return at_working_size(raster, regions, size, run)


def modes(image: Channels, radius: float, bandwidth: float) -> Channels:
    """(h, w, 5): the row, column and colour at which each pixel comes to rest.

    The kernel is flat, and reaches `radius` pixels and `bandwidth` units of colour.
    """
    height, width, count = image.shape
    colours = np.pad(image, ((0, 0), (0, 0), (0, 3 - count)))
    found = np.empty((height, width, 5), np.float32)
    pixels_a_slice = 1 + int(_VISITS_A_SLICE / (2 * radius + 1) ** 2)
    for first in range(0, height * width, pixels_a_slice):
        end = min(first + pixels_a_slice, height * width)
        _climb(colours, first, end, float(radius), float(bandwidth), found)
    return found


def _basins(found: Channels, radius: float, bandwidth: float) -> Ints:
    index = np.arange(found[..., 0].size, dtype=np.int32).reshape(found.shape[:2])
    pairs = []
    for axis, ones, others in ((0, index[:-1], index[1:]), (1, index[:, :-1], index[:, 1:])):
        squares = np.diff(found, axis=axis) ** 2
        together = squares[..., :2].sum(axis=2) <= radius**2
        together &= squares[..., 2:].sum(axis=2) <= (_SAME_MODE * bandwidth) ** 2
        pairs.append(np.stack([ones[together], others[together]], axis=1))
    ids, _ = components(index.size, np.concatenate(pairs))
    return ids.reshape(index.shape)


@kernel
def _climb(
    colours: Channels, first: int, end: int, radius: float, bandwidth: float, found: Channels
) -> None:
    height, width, _ = colours.shape
    for pixel in range(first, end):
        home = pixel // width, pixel % width
        y, x = float(home[0]), float(home[1])
        colour = colours[home]
        u, v, w = np.float64(colour[0]), np.float64(colour[1]), np.float64(colour[2])
        for _ in range(_MOST_SHIFTS):
            count = sum_y = sum_x = sum_u = sum_v = sum_w = 0.0
            for row in range(max(0, int(np.ceil(y - radius))), min(height, int(y + radius) + 1)):
                reach = np.sqrt(max(0.0, radius**2 - (row - y) ** 2))
                left, right = max(0, int(np.ceil(x - reach))), min(width, int(x + reach) + 1)
                for column in range(left, right):
                    colour = colours[np.uintp(row), np.uintp(column)]
                    du, dv, dw = colour[0] - u, colour[1] - v, colour[2] - w
                    # A weight of 0 or 1 is faster than a branch that cannot be predicted.
                    weight = 1.0 * (du * du + dv * dv + dw * dw <= bandwidth**2)
                    count += weight
                    sum_y += weight * (row - y)
                    sum_x += weight * (column - x)
                    sum_u += weight * du
                    sum_v += weight * dv
                    sum_w += weight * dw
            count = max(count, 1.0)
            y, x = y + sum_y / count, x + sum_x / count
            u, v, w = u + sum_u / count, v + sum_v / count, w + sum_w / count
            in_place = (sum_y**2 + sum_x**2) / radius**2
            in_colour = (sum_u**2 + sum_v**2 + sum_w**2) / bandwidth**2
            if (in_place + in_colour) / count**2 < _SETTLED:
                break
        mode = found[home]
        mode[0], mode[1], mode[2], mode[3], mode[4] = y, x, u, v, w
