"""Processes on this machine, as an executor.

In the standard library's pool, one dead worker fails every call, workers outlive a killed parent,
and a running call cannot be interrupted. Here a thread tends each process, which settles all three.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import IO, Any, TypeVar, cast

from csp_iu.cores import usable_cores
from csp_iu.errors import CspIuError

_Result = TypeVar("_Result")

_THREAD_SETTINGS = ("OMP", "OPENBLAS", "MKL", "NUMBA")


class LostWorkerError(CspIuError):
    """A worker ended before it had answered."""


class LostClusterError(CspIuError):
    """No call can go on."""

    def __str__(self) -> str:
        return "the Dask scheduler was lost; once it is back, the same command resumes"


class Processes(Executor):
    """Up to `count` workers, which start when they are needed and share the cores."""

    def __init__(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count)
        self._threads_each = max(1, usable_cores() // count)
        self._workers: dict[int, _Worker] = {}
        self._lock = threading.Lock()
        self._stopping = False

    def submit(self, fn: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> Future[_Result]:
        return self._threads.submit(self._call, partial(fn, *args, **kwargs))

    def interrupt(self) -> None:
        """Start no more calls, and give those that are running a KeyboardInterrupt."""
        with self._lock:
            self._stopping = True
            for worker in self._workers.values():
                worker.send(None)
        self._threads.shutdown(wait=False, cancel_futures=True)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Without `wait`, running calls are killed."""
        self._threads.shutdown(wait, cancel_futures=cancel_futures)
        with self._lock:
            self._stopping = True
            for worker in self._workers.values():
                worker.end()

    def _call(self, call: Callable[[], _Result]) -> _Result:
        thread, message = threading.get_ident(), pickle.dumps(call)
        with self._lock:
            if self._stopping:
                raise KeyboardInterrupt
            if thread not in self._workers:
                self._workers[thread] = _Worker(self._threads_each)
            worker = self._workers[thread]
            worker.send(message)
        try:
            return cast(_Result, worker.reply())
        except BaseException:
            with self._lock:
                self._workers.pop(thread).end()
            raise


class _Worker:
    def __init__(self, threads: int) -> None:
        limits = {f"{library}_NUM_THREADS": str(threads) for library in _THREAD_SETTINGS}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "csp_iu.batch.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**limits, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            # Away from the terminal's Ctrl-C, which the parent passes on once.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._calls = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)

    def send(self, message: bytes | None) -> None:
        with suppress(OSError):  # `reply` finds out.
            pickle.dump(message, self._calls)
            self._calls.flush()

    def reply(self) -> object:
        try:
            while isinstance(reply := pickle.load(self._replies), logging.LogRecord):
                logging.getLogger(reply.name).handle(reply)
        except (EOFError, ValueError, pickle.UnpicklingError):
            raise LostWorkerError(
                f"its worker ended with status {self._process.wait()}; "
                "if memory ran out, give fewer --jobs"
            ) from None
        if isinstance(reply, BaseException):
            raise reply
        return reply

    def end(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()
