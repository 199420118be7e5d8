"""The picture of one slice: labels over the scan, with their names and the patient's sides."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from csp_iu.arrays import Bools, Ints
from csp_iu.report.drawing import rims
from csp_iu.report.volumes.framing import Frame
from csp_iu.report.volumes.lettering import Writer
from csp_iu.report.volumes.planes import Plane, voxel_sides
from csp_iu.report.volumes.study import Labelling, Study

_OPACITY_OVER_SCAN, _OPACITY_ALONE = 0.35, 0.8  # Outlines are solid, and so show on either.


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
        writer = Writer(picture)
        if points_at_centre:
            writer.crosshair(*self._centre())
        writer.sides(self.plane.sides)
        writer.names(
            np.where(self.study.is_drawn(self.labels), self.labels, -1), self.study.swatches
        )
        return picture

    def _centre(self) -> tuple[float, float]:
        (first, stop), (width, height) = self.frame.box, self.size
        shares = (self.frame.voxel + 0.5 - first) / (stop - first)
        x, y = shares[self.plane.across] * width, shares[self.plane.down] * height
        return width - x if self.plane.is_mirrored else x, y
