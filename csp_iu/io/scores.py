"""A classifier's probabilities, for each pixel or for each region."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.errors import InputError
from csp_iu.io.paths import reading, source_path
from csp_iu.io.pixels.formats import PixelSource, read_stored
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.tables.headers import folded
from csp_iu.language.knowledge import KnowledgeBase
from csp_iu.scene.raster import Georeference
from csp_iu.scene.windows import strips

if TYPE_CHECKING:
    import pandas as pd

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")

_VALUE_SLACK = 1e-3
_SUM_SLACK = 0.05  # Scores rounded to two decimals seldom add up exactly.


@dataclass(frozen=True, eq=False)
class Scores:
    """Probabilities (h, w, L) of pixels, NaN at nodata, or (rows, L) of regions.

    Pixel scores keep their own resolution. `ids` has a table's id cells, by line.
    """

    values: NDArray[np.floating[Any]]
    ids: "pd.Series[str] | None" = None
    georeference: Georeference | None = None
    path: Path | None = None

    @property
    def of_pixels(self) -> bool:
        return self.values.ndim == 3

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[:-1]

    def for_regions(
        self, region_ids: NDArray[Any], *, listed: bool = False
    ) -> NDArray[np.floating[Any]]:
        """Pixel scores as they are, or else a row for each of these regions.

        Rows without ids follow regions that a file has `listed`. Otherwise they go one to a
        segment in order of id, or else one to a region.
        """
        if self.of_pixels:
            return self.values
        are_text = region_ids.dtype.kind not in "iu"
        if self.ids is None:
            if are_text and not listed:
                problem = "the segments' ids are text; give the scores as a table with an id column"
                raise InputError(problem, self.path)
            segments, rows = np.unique(region_ids, return_inverse=True)
            if len(self.values) == len(segments) and not listed:
                return self.values[rows]
            if len(self.values) == len(region_ids):
                return self.values
            raise InputError(
                f"the scores have {len(self.values):,} rows, but there are {len(segments):,} "
                "segments; give a row for each, with the segments that they were made for",
                self.path,
            )
        from csp_iu.io.tables.score_columns import as_ids

        with reading(self.path):
            ids = as_ids(self.ids, are_text)
        region_ids = region_ids.astype(str) if are_text else region_ids
        order = np.argsort(ids)
        rows = order[np.searchsorted(ids[order[:-1]], region_ids)]
        if (missing := ids[rows] != region_ids).any():
            problem = f"the scores have no row for segment {region_ids[missing][0]}"
            raise InputError(problem, self.path)
        return self.values[rows]


def read_scores(
    source: PixelSource, kb: KnowledgeBase, shape: tuple[int, int] | None = None
) -> Scores:
    """Read scores for an image of `shape` (H, W), or for no image."""
    path = source_path(source)
    with reading(path):
        if path is not None and path.suffix.lower() in TABLE_SUFFIXES:
            from csp_iu.io.tables.score_columns import read_score_table

            values, ids = read_score_table(path, kb.label_names)
            return Scores(_as_probabilities(values), ids, path=path)
        if isinstance(source, np.ma.MaskedArray):  # Its mask must not depend on the axes' order.
            source = np.ma.filled(source.astype(np.float32), np.nan)
        stored = read_stored(source, mapped=True)
        stored.require_georeference()
        if stored.bare and stored.pixels.shape[1:] == (len(kb.labels), 1) and len(kb.labels) > 1:
            return Scores(_as_probabilities(stored.pixels[..., 0].astype(np.float64)), path=path)
        pixels = _as_probabilities(_labels_last(stored, len(kb.labels), shape))
        described, wanted = (
            list(map(folded, stored.descriptions or ())),
            list(map(folded, kb.label_names)),
        )
        if sorted(described) == sorted(set(wanted)):
            order = [described.index(name) for name in wanted]
            for rows in strips(pixels.shape):
                pixels[rows] = pixels[rows].take(order, axis=2)
        return Scores(pixels, georeference=stored.georeference, path=path)


def _labels_last(stored: Stored, count: int, shape: tuple[int, int] | None) -> NDArray[np.float32]:
    """The scores as (h, w, L), with NaN at nodata. A caller's own array is always copied."""
    pixels = stored.pixels
    readings = [pixels, np.moveaxis(pixels, 0, -1)] if stored.bare else [pixels]
    readings = [reading for reading in readings if reading.shape[2] == count]
    given = pixels.shape[:2] if pixels.shape[2] == 1 else pixels.shape
    if not readings:
        raise InputError(
            f"the scores have shape {given}, but {count} labels need (height, width, {count}), "
            f"({count}, height, width) or (regions, {count})"
        )
    if shape is not None:
        exact = [reading for reading in readings if reading.shape[:2] == shape]
        readings = exact or [each for each in readings if _is_reduction(each.shape, shape)]
    if not readings:
        raise InputError(
            f"the scores have shape {given}, but the image's (height, width) is {shape}; they "
            "must have its size, or be smaller with the same proportions"
        )
    if len(readings) > 1 and count > 1:
        raise InputError(
            f"the axes of scores of shape {given} are ambiguous: the {count} labels could be "
            "first or last; save them as a TIFF with a band for each label"
        )
    if stored.path is None:
        values = np.array(readings[0], np.float32, order="C")
    else:
        values = np.require(readings[0], np.float32, ["C", "W"])
    if (has_data := stored.has_data()) is not None:
        np.copyto(values, np.nan, where=~has_data[..., None])
    return values


def _is_reduction(small: tuple[int, ...], shape: tuple[int, int]) -> bool:
    """Whether one factor shrinks both sides, give or take the rounding of each."""
    (rows, columns), (height, width) = small[:2], shape
    return (
        rows < height
        and columns < width
        and (rows - 1) * width < (columns + 1) * height
        and (columns - 1) * height < (rows + 1) * width
    )


def _as_probabilities(values: NDArray[Any]) -> NDArray[Any]:
    """Check scores (..., L) and tidy them in place. They may leave some probability unspent."""
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if np.isnan(low):
        raise InputError("every score is NaN or nodata")
    if low < -_VALUE_SLACK or high > 1 + _VALUE_SLACK:
        raise InputError(
            f"scores must be probabilities from 0 to 1, but these run from {low:g} to {high:g}; "
            "logits need a softmax, and percentages or bytes a division by 100 or 255"
        )
    sums = np.einsum("...l->...", values)
    if (most := np.fmax.reduce(sums, axis=None)) > 1 + _SUM_SLACK:
        raise InputError(
            f"scores must be probabilities, but over the labels these add up to as much as "
            f"{most:.3g}; divide them by their sum"
        )
    values[np.isnan(sums)] = np.nan
    return np.clip(values, 0, 1, out=values)
