"""The form that every annotation format is read into, and how it is painted."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints

Size = tuple[int, int]  # height, width


class Patch(NamedTuple):
    """Some pixels of an image: the rows and columns round them, and which of those they are."""

    window: tuple[slice, slice]
    inside: Bools

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.inside))


NO_PIXELS = Patch((slice(0, 0), slice(0, 0)), np.zeros((0, 0), bool))


class Shape(NamedTuple):
    """One annotation. `id` is what its file calls it, such as "annotation 7" or "line 3"."""

    label: str
    id: str
    pixels: Patch


class Drawing(NamedTuple):
    """The shapes on one image. They may overlap, and a later one lies on an earlier one."""

    size: Size
    shapes: list[Shape]

    def painted(self, values: Iterable[int], blank: int) -> Ints:
        """(H, W): the value of the topmost shape at each pixel, or else `blank`."""
        canvas = np.full(self.size, blank, np.int16)
        for shape, value in zip(self.shapes, values, strict=True):
            canvas[shape.pixels.window][shape.pixels.inside] = value
        return canvas


def smallest_on_top(shapes: Iterable[Shape]) -> list[Shape]:
    """An order for formats that have none. Of equal shapes, the later is on top."""
    return sorted(shapes, key=lambda shape: -shape.pixels.area)


def window_round(points: Floats, size: Size, margin: float = 0) -> tuple[slice, slice]:
    """The rows and columns of the image that hold these points (n, 2), with a margin."""
    left, top = np.floor(points.min(axis=0) - margin).clip(0, size[::-1]).astype(int)
    right, bottom = np.ceil(points.max(axis=0) + margin).clip(0, size[::-1]).astype(int)
    return slice(top, bottom), slice(left, right)
