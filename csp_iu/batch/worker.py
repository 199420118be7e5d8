"""A worker process. It makes the calls that arrive on its standard input, one at a time.

It sends back what it logs and what each call returns. None asks it to stop as Ctrl-C would. The
end of its input means that its parent is gone, however that came about, so it ends at once.
"""

import logging
import os
import pickle
import signal
import sys
from _thread import interrupt_main
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import QueueHandler
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO


def _receive(channel: BinaryIO, calls: SimpleQueue[bytes]) -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            if (call := pickle.load(channel)) is None:
                interrupt_main()
            else:
                calls.put(call)
    os._exit(0)


def _send(channel: BinaryIO, replies: SimpleQueue[Any]) -> None:
    """A thread of its own, so that an interrupt cannot cut a reply in two."""
    try:
        while True:
            channel.write(pickle.dumps(replies.get()))
            channel.flush()
    finally:
        os._exit(1)


def _serve() -> None:
    calls: SimpleQueue[bytes] = SimpleQueue()
    replies: SimpleQueue[Any] = SimpleQueue()
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not pass for a reply.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    logging.getLogger().addHandler(logging.NullHandler())  # Nor does what one logs reach the user.
    logging.captureWarnings(True)
    log = logging.getLogger("csp_iu")
    log.setLevel(logging.INFO)
    log.addHandler(QueueHandler(replies))
    Thread(target=_send, args=(channel, replies)).start()
    try:
        Thread(target=_receive, args=(sys.stdin.buffer, calls)).start()
        while True:
            call: Callable[[], object] = pickle.loads(calls.get())
            replies.put(call())
    except KeyboardInterrupt as stop:
        replies.put(stop)
    except Exception as error:
        replies.put(RuntimeError(repr(error)))


if __name__ == "__main__":
    _serve()
