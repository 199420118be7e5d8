"""Standard output has results and nothing else. Progress and messages go to standard error."""

import json
import logging
import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from csp_iu.batch.job import Line, styled
from csp_iu.cli.phrases import status
from csp_iu.tasks.results import Record

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LINES = 5.0
_ROUTINE_NOTICES_SHOWN = 8
_PROGRESS = "csp_iu.progress"
# The progress display, while one is on the screen.
_live: list["Progress"] = []
# Notices from workers arrive on other threads.
_printing = threading.RLock()


@cache
def _console(stderr: bool) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def plain(text: str, encoding: str) -> str:
    """Users' text must not steer the terminal, nor fail to print on it."""
    return _CONTROL_CHARACTERS.sub(" ", text).encode(encoding, "backslashreplace").decode(encoding)


def say(line: Line, stderr: bool = False) -> None:
    from rich.text import Text

    console = _console(stderr)
    pieces = [(plain(text, console.encoding), style) for text, style in styled(line)]
    with _paused():
        if console.is_terminal:
            console.print(Text.assemble(*pieces))
        else:  # Styles would not show, and laying out a mask's lines would slow a batch.
            print("".join(text for text, _ in pieces), file=console.file, flush=True)


def complain(message: str) -> None:
    say([status("error"), f": {message}"], stderr=True)


def print_json(record: Record) -> None:
    with _paused():
        print(json.dumps(record, allow_nan=False), flush=True)


@contextmanager
def _paused() -> Iterator[None]:
    with _printing:
        for display in _live:
            display.stop()
        yield
        for display in _live:
            display.start()


class _Notices(logging.Handler):
    """Shows each notice once. Of routine ones that recur for file after file, it shows a few."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()  # Every worker may have the same thing to say.
        self._routine: defaultdict[tuple[str, int], list[str]] = defaultdict(list)

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == _PROGRESS or (notice := record.getMessage()) in self._said:
            return
        self._said.add(notice)
        alike = self._routine[record.pathname, record.lineno]
        if record.levelno < logging.WARNING:
            alike.append(notice)
        if len(alike) <= _ROUTINE_NOTICES_SHOWN:
            say(notice, stderr=True)

    def summarise(self) -> None:
        for alike in self._routine.values():
            if rest := alike[_ROUTINE_NOTICES_SHOWN:]:
                more = f" Likewise for {len(rest) - 1:,} more." if len(rest) > 1 else ""
                say(rest[0] + more, stderr=True)


@contextmanager
def showing_notices() -> Iterator[None]:
    """Show what csp-iu logs, and none of what the libraries under it log or warn of."""
    notices, silence = _Notices(), logging.NullHandler()
    with _handling(logging.getLogger("csp_iu"), notices), _handling(logging.getLogger(), silence):
        logging.getLogger("csp_iu").setLevel(logging.INFO)
        logging.captureWarnings(True)
        try:
            yield
        finally:
            logging.captureWarnings(False)
            notices.summarise()


@contextmanager
def _handling(log: logging.Logger, handler: logging.Handler) -> Iterator[None]:
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


class _Reporter(logging.Handler):
    """Shows progress in place or, off a terminal, now and then."""

    def __init__(self, total: int) -> None:
        super().__init__()
        self._total, self._done = total, 0
        self._last_line = time.monotonic()

    def advance(self) -> None:
        self._done += 1
        self._show("")

    def emit(self, record: logging.LogRecord) -> None:
        self._show(record.getMessage())

    def _show(self, message: str) -> None:
        text = f"{self._done}/{self._total} {message}" if self._total > 1 else message
        for display in _live:
            display.update(display.task_ids[0], completed=self._done, description=text)
        if not _live and text and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            say(text, stderr=True)


@contextmanager
def showing_progress(total: int = 1) -> Iterator[Callable[[], None]]:
    """Yields a function to call when each input is done."""
    reporter = _Reporter(total)
    with _handling(logging.getLogger(_PROGRESS), reporter), ExitStack() as stack:
        if sys.stderr.isatty():
            _live.append(stack.enter_context(_progress_bar(total)))
            stack.callback(_live.pop)
        yield reporter.advance


def _progress_bar(total: int) -> "Progress":
    from rich import progress

    text = progress.TextColumn("{task.description}", markup=False)
    columns = (progress.BarColumn(), progress.TimeElapsedColumn(), text)
    bar = progress.Progress(*columns, console=_console(True), transient=True, redirect_stdout=False)
    bar.add_task("", total=total if total > 1 else None)
    return bar
