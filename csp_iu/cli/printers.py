"""Labellings on standard output, as they are found: as grids, as a table or as JSON."""

import json
import sys
from collections.abc import Callable

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.batch.job import Record
from csp_iu.batch.sources import SpaceSource
from csp_iu.cli.spaces import initials, key
from csp_iu.cli.terminal import plain
from csp_iu.io.tables.labeling_rows import BatchWriter, Speller
from csp_iu.tasks.labelings import Space


class Printer:
    """Prints nothing until it has a labelling, and calls `on_start` just before it does."""

    def __init__(self, source: SpaceSource, as_json: bool, on_start: Callable[[], None]) -> None:
        self._source, self._as_json, self._on_start = source, as_json, on_start
        self._started = False

    def __call__(self, space: Space) -> BatchWriter:
        heading, spell = self._layout(space)

        def write(batch: Ints) -> None:
            text = spell(batch)
            if self._as_json:  # Each row ends by opening the next, and the last must not.
                text = (b",[" if self._started else b"[") + text[:-3] + b"]"
            if not self._started:
                self._on_start()
                _send(_encoded(heading))
                self._started = True
            _send(text)

        return write

    def finish(self, record: Record, lines: list[str]) -> None:
        """End the JSON object with the record, or the text with these lines."""
        if self._as_json:
            opening = "], " if self._started else "{" if "error" in record else '{"labelings": [], '
            _send(f"{opening}{json.dumps(record, allow_nan=False)[1:]}\n".encode())
        else:
            _send(_encoded("".join(f"{line}\n" for line in lines)))

    def _layout(self, space: Space) -> tuple[str, Speller]:
        regions, encoding = len(space.network), sys.stdout.encoding
        numbers = list(map(str, range(len(space.label_names))))
        if self._as_json:
            return '{"labelings": [', Speller.of_rows(numbers, regions, ",", "],[")
        if self._source.kb is None:
            return "", Speller.of_rows(numbers, regions, " ", "\n")
        names = [plain(name, encoding) for name in space.label_names]
        if self._source.scene.grid is not None:
            return _grid_layout(names, *self._source.scene.grid)
        titles = list(map(str, space.region_ids.tolist()))
        width = max(map(len, names + titles))
        heading = "  ".join(title.ljust(width) for title in titles).rstrip() + "\n"
        words = [name.ljust(width) for name in names]
        return heading, Speller.of_rows(words, regions, "  ", "\n", encoding)


def _grid_layout(names: list[str], width: int, height: int) -> tuple[str, Speller]:
    ending_of = np.zeros(width * height, np.intp)
    ending_of[width - 1 :: width], ending_of[-1] = 1, 2
    if letters := initials(names):
        return f"{key(letters, names)}\n\n", Speller(letters, ["", "\n", "\n\n"], ending_of)
    words = [name.ljust(max(map(len, names))) for name in names]
    return "", Speller(words, [" ", "\n", "\n\n"], ending_of, sys.stdout.encoding)


def _encoded(text: str) -> bytes:
    return plain(text, sys.stdout.encoding).encode(sys.stdout.encoding)


def _send(text: bytes) -> None:
    # Unbuffered output may take only a part when a signal arrives.
    rest = memoryview(text)
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()
