"""Labellings as text or as an array, written a batch at a time in constant memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.io.output import atomic_write, text_cell

# Takes a batch (labellings, regions) of label positions.
BatchWriter = Callable[[Ints], object]


class Speller:
    """Turns batches into text by one table look-up: for each region, a word and an ending."""

    def __init__(
        self, words: Sequence[str], endings: Sequence[str], ending_of: Ints, encoding: str = "utf-8"
    ) -> None:
        """`ending_of` (regions,) gives each region's position in `endings`."""
        pieces = [(word + ending).encode(encoding) for ending in endings for word in words]
        # NumPy pads with NULs, and copies items fastest when their size is a power of two.
        size = 1 << (max(map(len, pieces), default=1) - 1).bit_length()
        self._pieces = np.array(pieces, f"S{size}")
        self._offsets = ending_of.astype(np.intp) * len(words)

    @classmethod
    def of_rows(
        cls, words: Sequence[str], regions: int, between: str, end: str, encoding: str = "utf-8"
    ) -> "Speller":
        return cls(words, [between, end], np.arange(1, regions + 1) // max(regions, 1), encoding)

    def __call__(self, batch: Ints) -> bytes:
        return self._pieces.take(batch + self._offsets).tobytes().translate(None, b"\0")


def require_labelings_suffix(path: str | PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".csv", ".npy"):
        raise InputError("labellings are written as .csv or .npy; use one of those endings", path)


@contextmanager
def writing_labelings(
    path: str | PathLike[str], region_ids: NDArray[Any], label_names: Sequence[str]
) -> Iterator[BatchWriter]:
    """Yield a writer. The file appears, whole, when the block ends without an exception.

    CSV has a column for each region and labels by name. `.npy` has their positions.
    """
    require_labelings_suffix(path)
    with atomic_write(path) as partial, partial.open("wb") as file:
        if partial.suffix.lower() == ".npy":
            with _array_writer(file, len(region_ids), len(label_names)) as write:
                yield write
        else:
            file.write((",".join(map(text_cell, region_ids.tolist())) + "\n").encode())
            spell = Speller.of_rows(list(map(text_cell, label_names)), len(region_ids), ",", "\n")
            yield lambda batch: file.write(spell(batch))


@contextmanager
def _array_writer(file: BinaryIO, regions: int, labels: int) -> Iterator[BatchWriter]:
    dtype, rows = np.min_scalar_type(max(labels - 1, 0)), 0
    header = {"descr": dtype_to_descr(dtype), "fortran_order": False}

    def write(batch: Ints) -> None:
        nonlocal rows
        file.write(np.ascontiguousarray(batch, dtype).data)
        rows += len(batch)

    write_array_header_1_0(file, header | {"shape": (0, regions)})
    yield write
    # NumPy leaves room in a header for the first axis to grow.
    file.seek(0)
    write_array_header_1_0(file, header | {"shape": (rows, regions)})
