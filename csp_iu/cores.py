"""The processor's cores, and threads that share them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.pool import AsyncResult

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], most: int
) -> Iterator[_Result]:
    """`map` on up to `most` threads. The calling thread draws the items, as they are needed.

    Meanwhile BLAS gets one thread. Its own threads gain little on small matrices, and stall when a
    core is busy. The pool is multiprocessing's, because Ctrl-C need not wait for that one.
    """
    from multiprocessing.pool import ThreadPool

    from threadpoolctl import threadpool_limits

    count = max(1, min(most, usable_cores()))
    pending: deque[AsyncResult[_Result]] = deque()
    with threadpool_limits(1, "blas"), ThreadPool(count) as pool:
        for item in items:
            pending.append(pool.apply_async(function, (item,)))
            if len(pending) > count:
                yield pending.popleft().get()
        while pending:
            yield pending.popleft().get()
