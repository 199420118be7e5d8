"""The processor's cores, and threads that share them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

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
    with threadpool_limits(1, "blas"), ThreadPool(count) as pool:
        tasks = (pool.apply_async(function, (item,)) for item in items)
        yield from (task.get() for task in drawn_ahead(tasks, count))


def drawn_ahead(tasks: Iterable[_Item], count: int) -> Iterator[_Item]:
    """Each task, once so many later ones are drawn. If drawing starts one, those run meanwhile."""
    pending: deque[_Item] = deque()
    for task in tasks:
        pending.append(task)
        if len(pending) > count:
            yield pending.popleft()
    while pending:
        yield pending.popleft()
