"""Working through a large image a part at a time. A small image is the case of one part."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple, TypeVar

from csp_iu.cores import drawn_ahead

_Part = TypeVar("_Part")
_Result = TypeVar("_Result")

# The usual side of a window, in pixels. A strip of rows has about as many pixels as a window.
SIDE = 1024

Box = tuple[slice, ...]

_executor: ContextVar[tuple[Executor, int] | None] = ContextVar("windows", default=None)


class Window(NamedTuple):
    """`box` is in the image. `core` is in the box, and the cores of all windows tile the image."""

    box: Box
    core: Box


def windows(shape: tuple[int, int], margin: int) -> list[Window]:
    """Windows of about equal size, in raster order, that reach `margin` beyond their cores."""

    def along(length: int) -> Iterator[tuple[slice, slice]]:
        count = max(1, round(length / max(SIDE, margin)))
        for start, stop in pairwise(length * part // count for part in range(count + 1)):
            first = max(start - margin, 0)
            yield slice(first, min(stop + margin, length)), slice(start - first, stop - first)

    return [
        Window((rows, columns), (core_rows, core_columns))
        for (rows, core_rows), (columns, core_columns) in product(*map(along, shape))
    ]


def strips(shape: Sequence[int], cells: int | None = None) -> list[slice]:
    """Ranges of whole rows that tile an image, or of whole slices that tile a volume."""
    step = max(1, (cells or SIDE**2) // math.prod(shape[1:]))
    return [slice(top, min(top + step, shape[0])) for top in range(0, shape[0], step)]


@contextmanager
def windows_on(executor: Executor, workers: int) -> Iterator[None]:
    """Within this block, an executor with so many workers does what `map_windows` is given."""
    token = _executor.set((executor, workers))
    try:
        yield
    finally:
        _executor.reset(token)


def map_windows(
    function: Callable[[_Part], _Result], parts: Iterable[_Part]
) -> Iterator[tuple[_Part, _Result]]:
    """Each part with its result, in order. Only a few parts are in memory at once."""
    if (chosen := _executor.get()) is None:
        yield from ((part, function(part)) for part in parts)
        return
    executor, workers = chosen
    tasks = ((part, executor.submit(partial(function, part))) for part in parts)
    yield from ((part, future.result()) for part, future in drawn_ahead(tasks, workers))
