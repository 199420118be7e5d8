"""The form that every annotation format is read into: an image's size, and each shape's pixels.

pycocotools turns polygons into runs. Its `decode` is not used: that fills a whole image for each
shape, and returns stray memory where the runs fall short.
"""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from pycocotools import mask as coco_mask

from csp_iu import limits
from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.assumptions import assumed
from csp_iu.errors import InputError, UnsizedError
from csp_iu.io.images import read_image
from csp_iu.io.pixels.alignment import FLAT, OnGrid
from csp_iu.io.pixels.stored import UPRIGHT
from csp_iu.io.vectors.originals import Originals
from csp_iu.scene import Id

Size = tuple[int, int]  # height, width

_COMPRESSED = re.compile(r"([P-o]{0,6}[0-O])+")

_log = logging.getLogger(__name__)


class Patch(NamedTuple):
    """Some pixels of an image: the rows and columns round them, and which of those they are."""

    window: tuple[slice, slice]
    inside: Bools

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.inside))


NO_PIXELS = Patch((slice(0, 0), slice(0, 0)), np.zeros((0, 0), bool))


class Shape(NamedTuple):
    """One annotation. Shapes of one label with the same `group` are parts of one object."""

    label: str
    id: Id
    pixels: Patch
    group: Id | None = None
    row: int = -1  # in its layer, if it is a feature of one


class Drawing(NamedTuple):
    """The shapes on one image. They may overlap, and a later one lies on an earlier one.

    `noun` is what goes before a shape's id, as in "annotation 7" or "line 3".
    `is_upright` marks a format whose tools all turn a photo as its EXIF says before drawing.
    """

    size: Size
    shapes: list[Shape]
    noun: str
    is_upright: bool = False
    originals: Originals | None = None  # if the shapes are features of a layer

    def painted(self, values: Iterable[int], blank: int, dtype: DTypeLike = np.int16) -> Ints:
        """(H, W): the value of the topmost shape at each pixel, or else `blank`."""
        canvas = np.full(self.size, blank, dtype)
        for shape, value in zip(self.shapes, values, strict=True):
            canvas[shape.pixels.window][shape.pixels.inside] = value
        return canvas


def as_id(value: object, default: int) -> Id:
    """An id from a file, which may be missing or of any type. 7.0 is 7."""
    if value is None or value == "" or value != value:
        return default
    return int(value) if isinstance(value, int | float) and value % 1 == 0 else str(value)


def smallest_on_top(shapes: Iterable[Shape]) -> list[Shape]:
    """An order for formats that have none. Of equal shapes, the later is on top."""
    return sorted(shapes, key=lambda shape: -shape.pixels.area)


def window_round(points: Floats, size: Size, margin: float = 0) -> tuple[slice, slice]:
    """The rows and columns of the image that hold these points (n, 2), with a margin."""
    left, top = np.floor(points.min(axis=0) - margin).clip(0, size[::-1]).astype(int)
    right, bottom = np.ceil(points.max(axis=0) + margin).clip(0, size[::-1]).astype(int)
    return slice(top, bottom), slice(left, right)


def image_size(
    height: int | None, width: int | None, grid: OnGrid | None, named: Path | None = None
) -> Size:
    """The size that the file states, or else that of the user's image, or of the one it names."""
    if not (height and width):
        if grid is None and named is not None:
            grid = read_image(named, FLAT)
        if grid is None:
            raise UnsizedError("the size of the image is not stated; give the image with --image")
        height, width = grid.shape
        if grid.orientation not in (None, UPRIGHT) and assumed().exif is None:
            _log.info(
                "Shapes that state no size are laid on photos as EXIF turns them; see --exif."
            )
    limits.PIXELS.check(height * width)
    return height, width


def named_image(file: Path, name: str | None) -> Path | None:
    """The image that an annotation file names, if it is there.

    Data sets move, so the image is also looked for beside the file, and in `images` beside it.
    """
    if not name:
        return None
    path = PureWindowsPath(name)  # It parts names at either kind of slash.
    as_named = () if path.anchor else (path.as_posix(),)
    places = (file.parent / each for each in (*as_named, path.name, f"images/{path.name}"))
    return next(filter(_is_file, places), None)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name is too long, or the folder is closed to us.
        return False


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
