"""The picture of one slice: labels over the scan, with their names and the patient's sides."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from csp_iu.arrays import Bools, Ints
from csp_iu.report.drawing import font, rims
from csp_iu.report.volumes.framing import Frame
from csp_iu.report.volumes.planes import Plane, voxel_sides
from csp_iu.report.volumes.study import Labelling, Study

_OPACITY_OVER_SCAN, _OPACITY_ALONE = 0.35, 0.8  # Outlines are solid, and so show on either.
_FONT_SIZE = 12
_LETTER_COLOUR, _LETTER_INSET = "#ffd866", 9
_MARK_GAP, _MARK_LENGTH = 9, 14
_FEWEST_NAMED_PIXELS = 30
_NAMING_STEP = 2  # Names are placed on every second pixel, which is four times as quick.


@dataclass(frozen=True, eq=False)
class Slice:
    """One plane of a frame. `scale` is the pixels to a unit of `voxel_sides`."""

    study: Study
    labelling: Labelling
    frame: Frame
    plane: Plane
    scale: float

    @cached_property
    def size(self) -> tuple[int, int]:
        lengths = (self.frame.box[1] - self.frame.box[0]) * voxel_sides(self.study.grid)
        width, height = np.ceil(lengths[[self.plane.across, self.plane.down]] * self.scale)
        return int(width), int(height)

    @cached_property
    def regions(self) -> Ints:
        """The region under each pixel of the picture."""
        (width, height), plane = self.size, self.plane
        rows, row_of = np.unique(self._indices(plane.down, height), return_inverse=True)
        columns, column_of = np.unique(self._indices(plane.across, width), return_inverse=True)
        index: list[Any] = self.frame.voxel.tolist()
        index[plane.down], index[plane.across] = rows[:, None], columns
        cells = np.ravel_multi_index(index, self.study.grid.shape)
        return self._facing(self.labelling.graph.runs.regions_at(cells)[row_of][:, column_of])

    @cached_property
    def labels(self) -> Ints:
        return np.asarray(self.labelling.padded[self.regions])

    def _indices(self, axis: int, pixels: int) -> Ints:
        first, stop = self.frame.box[:, axis]
        return np.asarray(first + (np.arange(pixels) + 0.5) * (stop - first) / pixels, np.int64)

    def _facing(self, pixels: NDArray[Any]) -> NDArray[Any]:
        return pixels[:, ::-1] if self.plane.is_mirrored else pixels

    def painted(self, marked: Bools | None = None) -> Image.Image:
        """The labels over the scan, with a white outline round the `marked` pixels."""
        study = self.study
        colours = np.array([*(each.colour for each in study.swatches), (0, 0, 0)], np.uint8)
        opacity = _OPACITY_ALONE if study.scan is None else _OPACITY_OVER_SCAN
        is_rim = rims(self.labelling.outlined[self.regions])
        alpha = np.where(is_rim, np.uint8(255), np.uint8(255 * opacity))
        mask = Image.fromarray(alpha * study.is_drawn(self.labels))
        picture = Image.composite(Image.fromarray(colours[self.labels]), self._scan(), mask)
        if marked is not None:
            # Outside the pixels, so that even one keeps its colour.
            picture.paste("white", mask=Image.fromarray(rims(marked) & ~marked))
        return picture

    def _scan(self) -> Image.Image:
        if (scan := self.study.scan) is None:
            return Image.new("RGB", self.size)
        window: list[int | slice] = list(map(slice, *self.frame.box.tolist()))
        window[self.plane.fixed] = int(self.frame.voxel[self.plane.fixed])
        grey = Image.fromarray(self._facing(scan.grey(tuple(window))))
        return grey.resize(self.size, Image.Resampling.BILINEAR).convert("RGB")

    def annotated(self, marked: Bools | None, points_at_centre: bool) -> Image.Image:
        """`painted`, with names and sides. A crosshair may point at the frame's voxel."""
        picture = self.painted(marked)
        writer = _Writer(picture)
        if points_at_centre:
            writer.crosshair(*self._centre())
        (width, height), inset = self.size, _LETTER_INSET
        middles = [
            *((width / 2, inset), (width - inset, height / 2)),
            *((width / 2, height - inset), (inset, height / 2)),
        ]
        for letter, (x, y) in zip(self.plane.sides, middles, strict=False):
            writer.write(letter, x, y, _LETTER_COLOUR)
        self._write_names(writer)
        return picture

    def _centre(self) -> tuple[float, float]:
        (first, stop), (width, height) = self.frame.box, self.size
        shares = (self.frame.voxel + 0.5 - first) / (stop - first)
        x, y = shares[self.plane.across] * width, shares[self.plane.down] * height
        return width - x if self.plane.is_mirrored else x, y

    def _write_names(self, writer: "_Writer") -> None:
        """At the deepest pixel of each label that has room: its name if that fits, else its tag."""
        labels = self.labels[::_NAMING_STEP, ::_NAMING_STEP]
        drawn = self.study.is_drawn(labels)
        depth, areas = _depths(labels, drawn), np.bincount(labels[drawn]) * _NAMING_STEP**2
        for label in np.argsort(-areas, kind="stable").tolist():
            if areas[label] < _FEWEST_NAMED_PIXELS:
                break
            name, _, tag = self.study.swatches[label]
            own_depth = depth * (labels == label)
            deepest = np.argwhere(own_depth == own_depth.max())
            row, column = deepest[len(deepest) // 2].tolist()
            x, y = column * _NAMING_STEP, row * _NAMING_STEP
            reach = round(font(_FONT_SIZE).getlength(name) / 2)
            beneath = self.labels[y, max(x - reach, 0) : x + reach + 1]
            fits = len(beneath) > 2 * reach and (beneath == label).all()
            if tag:
                writer.write_if_free(" ".join(name.split()) if fits else tag, x, y)


class _Writer:
    """Writes on a picture, and knows where it has."""

    def __init__(self, picture: Image.Image) -> None:
        self._draw = ImageDraw.Draw(picture)
        self._size = picture.size
        self._taken: list[tuple[float, float, float]] = []  # x, y and half the width

    def write(self, text: str, x: float, y: float, colour: str = "white") -> None:
        face = font(_FONT_SIZE)
        self._draw.text((x, y), text, colour, face, "mm", stroke_width=1, stroke_fill="black")
        self._taken.append((x, y, face.getlength(text) / 2))

    def write_if_free(self, text: str, x: float, y: float) -> None:
        (width, height), reach = self._size, font(_FONT_SIZE).getlength(text) / 2
        x = max(min(x, width - reach), reach)
        y = max(min(y, height - _FONT_SIZE / 2), _FONT_SIZE / 2)
        # To either side of the best place, the text still touches what it names.
        for shifted in (x, x + 2 * reach, x - 2 * reach):
            if reach <= shifted <= width - reach and self._is_free(shifted, y, reach):
                self.write(text, shifted, y)
                return

    def _is_free(self, x: float, y: float, reach: float) -> bool:
        return not any(
            abs(x - other_x) < reach + other_reach and abs(y - other_y) < _FONT_SIZE - 2
            for other_x, other_y, other_reach in self._taken
        )

    def crosshair(self, x: float, y: float) -> None:
        near, far = _MARK_GAP, _MARK_GAP + _MARK_LENGTH
        for across, down in ((1, 0), (0, 1), (-1, 0), (0, -1)):
            ends = [x + across * near, y + down * near, x + across * far, y + down * far]
            self._draw.line(ends, "black", 4)
            self._draw.line(ends, "white", 2)
        self._taken.append((x, y, near))


def _depths(labels: Ints, drawn: Bools) -> Ints:
    """For each drawn pixel, 1 more than the erosions of its label that it survives."""
    depth = drawn.astype(np.int16)
    core = drawn & ~rims(np.pad(labels, 1, constant_values=-1))[1:-1, 1:-1]
    while core.any():
        depth += core
        core &= ~rims(core)
    return depth
