"""What is written on a slice: the labels' names, the patient's sides and a crosshair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw

from csp_iu.arrays import Ints
from csp_iu.graphs import grouped
from csp_iu.report.drawing import font, rims
from csp_iu.report.volumes.study import Swatch
from csp_iu.scene.runs import Runs

_FONT_SIZE = 12
_TEXT_HEIGHT = 10  # of capitals and digits, with their stroke
_LETTER_COLOUR, _LETTER_INSET = "#ffd866", 9
_CROSSHAIR_GAP, _CROSSHAIR_REACH = 9, 23
_STEP = 2  # Names are placed on every second pixel, which is four times as quick.
_FEWEST_NAMED_PIXELS = 30
# A label's other pieces are named too if they are this large beside its largest. So a spine with
# two bodies of one level says so.
_LEAST_SHARE, _MOST_NAMED_PIECES = 0.6, 3
_MOST_TRIES = 30


class Writer:
    """Writes on a picture, and never over what it has written."""

    def __init__(self, picture: Image.Image) -> None:
        self._draw, self._font = ImageDraw.Draw(picture), font(_FONT_SIZE)
        self._width, self._height = picture.size
        self._taken: list[tuple[float, float, float, float]] = []  # centres, and half the sides

    def crosshair(self, x: float, y: float) -> None:
        near, far = _CROSSHAIR_GAP, _CROSSHAIR_REACH
        for across, down in ((1, 0), (0, 1), (-1, 0), (0, -1)):
            ends = [x + across * near, y + down * near, x + across * far, y + down * far]
            self._draw.line(ends, "black", 4)
            self._draw.line(ends, "white", 2)
        self._taken += [(x, y, far, 2), (x, y, 2, far), (x, y, near, near)]

    def sides(self, letters: str) -> None:
        """At the top, right, bottom and left."""
        width, height, inset = self._width, self._height, _LETTER_INSET
        middles = [
            *((width / 2, inset), (width - inset, height / 2)),
            *((width / 2, height - inset), (inset, height / 2)),
        ]
        for letter, (x, y) in zip(letters, middles, strict=False):
            self._write(letter, x, y, _LETTER_COLOUR)

    def names(self, labels: Ints, swatches: Sequence[Swatch]) -> None:
        """`labels` has each pixel's label, or -1. A name that does not fit gives way to its tag."""
        for label, pixels in _named_pieces(labels):
            name, _, tag = swatches[label]
            if not tag:
                continue
            y, x = pixels[0].tolist()
            reach = round(self._reach(name))
            beneath = labels[y, max(x - reach, 0) : x + reach + 1]
            fits = len(beneath) > 2 * reach and (beneath == label).all()
            if not (fits and self._write_if_free(" ".join(name.split()), x, y)):
                self._write_tag(tag, pixels, labels)

    def _write_tag(self, tag: str, pixels: Ints, labels: Ints) -> None:
        """On a piece, or else beside it where nothing is labelled."""
        tries = pixels[:: 1 + len(pixels) // _MOST_TRIES].tolist()
        (y, x), shift = tries[0], round(2 * self._reach(tag))
        beside = (each for each in (x + shift, x - shift) if 0 <= each < self._width)
        tries += [(y, each) for each in beside if labels[y, each] < 0]
        for y, x in tries:
            if self._write_if_free(tag, x, y):
                return

    def _write_if_free(self, text: str, x: float, y: float) -> bool:
        reach, rise = self._reach(text), _TEXT_HEIGHT / 2
        x = max(min(x, self._width - reach), reach)
        y = max(min(y, self._height - rise), rise)
        for other_x, other_y, other_reach, other_rise in self._taken:
            if abs(x - other_x) < reach + other_reach and abs(y - other_y) < rise + other_rise:
                return False
        self._write(text, x, y, "white")
        return True

    def _write(self, text: str, x: float, y: float, colour: str) -> None:
        self._draw.text((x, y), text, colour, self._font, "mm", stroke_width=1, stroke_fill="black")
        self._taken.append((x, y, self._reach(text), _TEXT_HEIGHT / 2))

    def _reach(self, text: str) -> float:
        return self._font.getlength(" ".join(text.split())) / 2 + 1


def _named_pieces(labels: Ints) -> Iterator[tuple[int, Ints]]:
    """The label and the pixels (y, x), deepest first, of each piece that deserves a name.

    The largest piece of every label comes before any other.
    """
    coarse = np.ascontiguousarray(labels[::_STEP, ::_STEP])
    piece_of, depth = Runs.from_ids(coarse, coarse >= 0).region_map, _depths(coarse)
    drawn = np.argwhere(coarse >= 0)
    by_label = defaultdict(list)
    for piece in sorted(grouped(drawn, piece_of[coarse >= 0]), key=len, reverse=True):
        if len(piece) * _STEP**2 >= _FEWEST_NAMED_PIXELS:
            by_label[int(coarse[*piece[0]])].append(piece)
    for rank in range(_MOST_NAMED_PIECES):
        for label, pieces in by_label.items():
            if rank < len(pieces) and len(piece := pieces[rank]) >= _LEAST_SHARE * len(pieces[0]):
                off_centre = np.abs(piece - piece.mean(axis=0)).sum(axis=1)
                yield label, _STEP * piece[np.lexsort([off_centre, -depth[*piece.T]])]


def _depths(labels: Ints) -> Ints:
    """The number of erosions of its label that each pixel survives."""
    depth = np.zeros(labels.shape, np.int16)
    core = (labels >= 0) & ~rims(np.pad(labels, 1, constant_values=-1))[1:-1, 1:-1]
    while core.any():
        depth += core
        core &= ~rims(core)
    return depth
