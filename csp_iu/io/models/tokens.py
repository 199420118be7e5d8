"""Model files as whitespace-separated numbers, perhaps compressed, taken a block at a time.

Memory follows what a file holds, never what its header promises.
"""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import compress, islice
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.arrays import Floats, Ints
from csp_iu.errors import InputError

_FORMATS = (".uai", ".wcsp")
_COMPRESSIONS: dict[str, Callable[..., Any]] = {
    # Without a name or a time in the header, equal networks give equal files.
    ".gz": lambda stream, mode: gzip.GzipFile("", mode, 6, stream, mtime=0),
    ".xz": lzma.open,
    ".bz2": bz2.open,
}

_BLOCK_BYTES = 1 << 18
_NUMBERS_WRITTEN_AT_ONCE = 1 << 16
_LONGEST_WORD = 4000
_NOT_ZERO = re.compile(rb"[-+0.]*[1-9]")


def is_model_file(path: str | PathLike[str]) -> bool:
    """Whether a name ends in .uai or .wcsp, perhaps followed by .gz, .xz or .bz2."""
    return _suffix(path) in _FORMATS


def format_of(path: str | PathLike[str]) -> str:
    """Either ".uai" or ".wcsp"."""
    if not is_model_file(path):
        raise InputError(
            "a model file's name ends in .uai or .wcsp, and then perhaps .gz, .xz or .bz2", path
        )
    return _suffix(path)


def through_compression(
    stream: IO[bytes], path: str | PathLike[str], mode: str
) -> AbstractContextManager[IO[bytes]]:
    """Wrap an open file in the compression that its name calls for, if any."""
    wrap = _COMPRESSIONS.get(Path(path).suffix.lower())
    return wrap(stream, mode) if wrap else nullcontext(stream)


def _suffix(path: str | PathLike[str]) -> str:
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in _COMPRESSIONS else name.suffix


class Tokens:
    """A cursor on the words of a file. Its errors name the line of the word last taken."""

    def __init__(self, stream: IO[bytes], dtype: type[np.int64 | np.float64]) -> None:
        self._stream = stream
        self._dtype = dtype
        self._bytes_read = 0
        self._block = b""
        self._first_line = 1
        self._unfinished = b""
        self._words: list[bytes] = []
        self._taken = 0
        # The values of the coming words, up to the first that is no number.
        self._ahead: NDArray[Any] = np.zeros(0, dtype)

    def at_end(self) -> bool:
        while self._taken == len(self._words):
            if not self._read_block():
                return True
        return False

    def word(self, what: str) -> str:
        """The next word, made safe to print."""
        self._expect(what)
        self._taken += 1
        self._ahead = self._ahead[1:]
        return repr(self._words[self._taken - 1][:40])[2:-1]

    def numbers(self, count: int, what: str) -> NDArray[Any]:
        pieces = [self._ahead[:count]]
        missing = count
        while True:
            missing -= len(pieces[-1])
            self._taken += len(pieces[-1])
            self._ahead = self._ahead[len(pieces[-1]) :]
            if not missing:
                return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
            limits.TABLE_ENTRIES.check(count - missing)
            self._expect(what)
            self._ahead = _leading_numbers(self._words[self._taken :], self._dtype)
            if not len(self._ahead):
                word = self.word(what)
                kind = "64-bit whole number" if self._dtype is np.int64 else "64-bit number"
                raise self.error(f"'{word}' is not a {kind}, in {what}")
            pieces.append(self._ahead[:missing])

    def integers(self, count: int, what: str, least: int = 0, most: int = 2**63 - 1) -> list[int]:
        values = self.numbers(count, what).tolist()
        for value in values:
            if not least <= value <= most or value % 1:
                span = f"from {least} to {most}" if value > most else f"of {least} or more"
                raise self.error(f"{what}: expected a whole number {span}, not {value:.16g}")
        return list(map(int, values))

    def integer(self, what: str, least: int = 0) -> int:
        return self.integers(1, what, least)[0]

    def finish(self) -> None:
        if not self.at_end():
            word = self.word("the rest")
            raise self.error(f"'{word}' follows the last item that the file announces")

    def error(self, problem: str) -> InputError:
        words = re.finditer(rb"\S+", self._block)
        last = next(islice(words, max(self._taken - 1, 0), None), None)
        line = self._first_line + self._block.count(b"\n", 0, last.start() if last else 0)
        return InputError(problem, line=line)

    def _expect(self, what: str) -> None:
        if self.at_end():
            raise InputError(f"the file is empty or cut short: it ends at {what}")

    def _read_block(self) -> bool:
        fresh = self._stream.read(_BLOCK_BYTES)
        if not fresh and not self._unfinished:
            return False
        if not self._bytes_read:
            fresh = fresh.removeprefix(codecs.BOM_UTF8)
        self._bytes_read += len(fresh)
        limits.MODEL_BYTES.check(self._bytes_read)
        if b"\0" in fresh:
            raise InputError(
                "this is not plain text; save it as UTF-8 or, if it is compressed, "
                "end its name in .gz, .xz or .bz2"
            )
        self._first_line += self._block.count(b"\n")
        self._block = self._unfinished + fresh
        self._words, self._taken = self._block.split(), 0
        self._unfinished = self._words.pop() if fresh[-1:].strip() else b""
        if len(self._unfinished) > _LONGEST_WORD:
            raise self.error(f"a word is longer than {_LONGEST_WORD:,} characters")
        return True


def _leading_numbers(words: list[bytes], dtype: type[np.int64 | np.float64]) -> NDArray[Any]:
    """The values of the words before the first that `dtype` cannot hold."""
    if (values := _converted(words, dtype)) is not None:
        return values
    if len(words) == 1:
        return np.zeros(0, dtype)
    half = len(words) // 2
    head = _leading_numbers(words[:half], dtype)
    if len(head) < half:
        return head
    return np.concatenate([head, _leading_numbers(words[half:], dtype)])


def _converted(words: list[bytes], dtype: type[np.int64 | np.float64]) -> NDArray[Any] | None:
    try:
        values = np.array(words, dtype)
    except (ValueError, OverflowError):
        return None
    # 1e-400 would become zero, and so forbid. Python also reads "1_0", "nan" and "inf".
    underflows = any(map(_NOT_ZERO.match, set(compress(words, (values == 0).tolist()))))
    return (
        None if underflows or b"_" in b"".join(words) or not np.isfinite(values).all() else values
    )


@contextmanager
def open_tokens(path: str | PathLike[str], dtype: type[np.int64 | np.float64]) -> Iterator[Tokens]:
    """Read a file's words. Every InputError raised meanwhile is given the file's name."""
    try:
        with Path(path).open("rb") as raw, through_compression(raw, path, "rb") as stream:
            yield Tokens(stream, dtype)
    except InputError as error:
        raise type(error)(error.problem, path, error.line) from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or f"it does not decompress ({error})"
        raise InputError(f"cannot read the file: {reason}", path) from None


def write_lines(stream: IO[bytes], numbers: Floats | Ints, lengths: Ints) -> None:
    """Write numbers in lines of the given lengths, with every digit that a double holds."""
    ends_line = np.zeros(len(numbers), bool)
    ends_line[np.cumsum(lengths) - 1] = True
    for start in range(0, len(numbers), _NUMBERS_WRITTEN_AT_ONCE):
        block = slice(start, start + _NUMBERS_WRITTEN_AT_ONCE)
        template = np.where(ends_line[block], b"%.17g\n", b"%.17g ").tobytes()
        stream.write(template % tuple(numbers[block].tolist()))
