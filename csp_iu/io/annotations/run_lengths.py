"""The pixels of COCO's polygons and run lengths.

pycocotools turns polygons into runs. Its `decode` is not used: that fills a whole image for each
shape, and returns stray memory where the runs fall short.
"""

import re
from collections.abc import Sequence

import numpy as np
from pycocotools import mask as coco_mask

from csp_iu import limits
from csp_iu.arrays import Floats, Ints
from csp_iu.errors import InputError
from csp_iu.io.annotations.shapes import NO_PIXELS, Patch, Size

_COMPRESSED = re.compile(r"([P-o]{0,6}[0-O])+")


def polygon_pixels(rings: Sequence[Floats], size: Size) -> Patch:
    """The pixels in any of these rings (n, 2). A ring of two points or fewer has none."""
    # pycocotools would take two points for a box.
    if not (rings := [ring for ring in rings if len(ring) > 2]):
        return NO_PIXELS
    # It also takes memory for each step of an outline, and does not check that it got any.
    limits.OUTLINE_PIXELS.check(int(sum(np.abs(np.diff(ring, axis=0)).sum() for ring in rings)))
    parts = coco_mask.frPyObjects([ring.ravel().tolist() for ring in rings], *size)
    return run_pixels(coco_mask.merge(parts)["counts"].decode(), size)


def box_corners(centre: Floats, sides: Floats, degrees: float = 0) -> Floats:
    """The corners (4, 2) of a box that is turned clockwise about its centre."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    offsets = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * sides / 2
    # Rounding keeps an edge that lies on a pixel's centre from falling to either side by chance.
    return np.asarray(centre + offsets @ [[cos, sin], [-sin, cos]]).round(9)


def run_pixels(counts: str | list[int], size: Size) -> Patch:
    """Runs go down the columns, and the first is outside."""
    runs = _numbers(counts) if isinstance(counts, str) else counts
    height, width = size
    if sum(runs) != height * width or min(runs) < 0:
        raise InputError("its `counts` are not run lengths that add up to the image")
    spans = np.cumsum(runs)[: len(runs) // 2 * 2].reshape(-1, 2)
    if not len(spans := spans[spans[:, 0] < spans[:, 1]]):
        return NO_PIXELS
    columns, rows = np.divmod(spans - (0, 1), height)  # Of each span's first and last pixel.
    wraps = (columns[:, 0] < columns[:, 1]).any()
    top, bottom = (0, height) if wraps else (rows.min(), rows.max() + 1)
    left, right = columns.min(), columns.max() + 1
    edges = (columns - left) * (bottom - top) + rows - top + (0, 1)
    lengths = np.diff(edges.ravel(), prepend=0, append=(bottom - top) * (right - left))
    inside = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    return Patch((slice(top, bottom), slice(left, right)), inside.reshape(right - left, -1).T)


def _numbers(text: str) -> list[int]:
    """The runs in a string, or none if it is damaged.

    A character holds five bits of a signed number, lowest first, and a sixth if more follow.
    From the fourth onwards, a number is the difference from the run two before.
    """
    if not _COMPRESSED.fullmatch(text):
        return []
    digits: Ints = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - ord("0")
    ends = np.flatnonzero(digits < 32)
    lengths = np.diff(ends, prepend=-1)
    starts = ends + 1 - lengths
    places = np.arange(len(digits)) - np.repeat(starts, lengths)
    runs = np.add.reduceat((digits & 31) << 5 * places, starts)
    runs -= (digits[ends] >> 4) << 5 * lengths
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return list(runs.tolist())
