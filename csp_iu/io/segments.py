"""A user's own segmentation: an id for each pixel."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Ints
from csp_iu.assumptions import assumed
from csp_iu.errors import InputError
from csp_iu.geodesy import Georeference
from csp_iu.io.paths import holds_polygons, reading, source_path
from csp_iu.io.pixels.alignment import OnGrid
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.pixels.stored import UPRIGHT, first_pixel, note_left_out
from csp_iu.io.vectors.attributes import PolygonTable
from csp_iu.io.volumes.reading import read_codes
from csp_iu.placement import Placement

_LARGEST_EXACT_FLOAT = 2.0**53


@dataclass(frozen=True, eq=False)
class Segments:
    """Ids (H, W) as the user gave them. They mean nothing where `valid` is False.

    For `polygons`, `ids` holds rows of that table. `are` is what the user says of an id in several
    pieces, if anything.
    """

    ids: Ints
    valid: Bools | None = None
    georeference: Georeference | None = None
    polygons: PolygonTable | None = None
    orientation: int = UPRIGHT
    name: str = "the segments"
    are: str | None = field(default_factory=lambda: assumed().segments_are)
    placement: Placement | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.ids.shape


def read_segments(source: PixelSource, grid: OnGrid | None = None) -> Segments:
    """Read ids from values or palette indices, or from polygons, which are laid on `grid`.

    A colour's id is the number 0xRRGGBB.
    """
    if (path := source_path(source)) is not None and holds_polygons(path):
        with reading(path):
            return _from_polygons(path, grid)
    if grid is not None and isinstance(source, np.ndarray) and source.shape == (1, *grid.shape):
        source = source[0]  # A batch of one, which could pass for a row of colours.
    stored = read_codes(source, _is_picture, grid)
    ids, valid = stored.codes("segments"), stored.valid()
    if ids.dtype.kind == "f":
        ids = np.where(True if valid is None else valid, ids, 0).astype(np.float64)
        if (wrong := (ids != np.rint(ids)) | (np.abs(ids) > _LARGEST_EXACT_FLOAT)).any():
            pixel, place = first_pixel(wrong, stored.placement)
            problem = f"segment ids must be whole numbers, but {place} holds {ids[pixel]:g}"
            raise InputError(problem, stored.path)
    dtype = ids.dtype.newbyteorder("=") if ids.dtype.kind in "iu" else np.dtype(np.int64)
    note_left_out(stored.path, valid)
    ids = np.ascontiguousarray(ids, dtype)
    name = str(stored.path or Segments.name)
    return Segments(
        ids, valid, stored.georeference, None, stored.orientation, name, placement=stored.placement
    )


def _is_picture(array: NDArray[Any]) -> bool:
    return bool(array.shape[2] == 3 or (array.shape[2] == 4 and array.dtype == np.uint8))


def _from_polygons(path: Path, grid: OnGrid | None) -> Segments:
    from csp_iu.io.vectors.placing import burn_polygons

    if grid is None:
        raise InputError("polygons need an image to lie on; give the image too")
    rows, table = burn_polygons(path, grid)
    return Segments(rows, rows >= 0, grid.georeference, table, name=str(path))
