"""A classifier's probabilities, for each pixel or for each region."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from csp_iu.arrays import Floats
from csp_iu.assumptions import assumed
from csp_iu.errors import InputError, unknown
from csp_iu.geodesy import Georeference
from csp_iu.io.paths import reading, source_path
from csp_iu.io.pixels.alignment import (
    Footprint,
    OnGrid,
    require_same_grid,
    require_same_ground,
    rotation_hint,
)
from csp_iu.io.pixels.formats import TABLE_SUFFIXES, PixelSource, plain_array, read_as_stored
from csp_iu.io.pixels.plain_arrays import from_array, is_from_nnunet
from csp_iu.io.pixels.stored import UPRIGHT, Stored, note_left_out
from csp_iu.io.probabilities import as_probabilities, both_classes, with_remainder
from csp_iu.io.tables import (
    ID_HEADERS,
    as_numbers,
    first_line,
    folded,
    named_labels,
    near_label,
    number_column,
    numbered_otherwise,
    read_cells,
)
from csp_iu.io.volumes.arrays import beside
from csp_iu.io.volumes.scores import scores_by_structure, voxel_scores
from csp_iu.io.volumes.voxels import slabs
from csp_iu.language.knowledge import KnowledgeBase, Label
from csp_iu.placement import Placement

if TYPE_CHECKING:
    import pandas as pd

_INDEX_HEADER = re.compile(r"|Unnamed: \d+")
_WHOLE_NUMBER = r"[-+]?\d{1,18}([.,]0{1,2})?\s*"

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Scores:
    """Probabilities (..., L) of pixels or voxels, NaN at nodata, or (rows, L) of regions.

    Pixel scores keep their own resolution. `ids` has a table's id cells, by line.
    """

    values: NDArray[np.floating[Any]]
    ids: "pd.Series[str] | None" = None
    georeference: Georeference | None = None
    path: Path | None = None
    orientation: int = UPRIGHT
    placement: Placement | None = None

    @property
    def of_pixels(self) -> bool:
        return self.values.ndim > 2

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
                "segments; give a row for each, with the segments that they were made for, or "
                "--segments-are pieces if the rows are for their pieces",
                self.path,
            )
        from csp_iu.io.scores import as_ids

        with reading(self.path):
            ids = as_ids(self.ids, are_text)
        region_ids = region_ids.astype(str) if are_text else region_ids
        order = np.argsort(ids)
        rows = order[np.searchsorted(ids[order[:-1]], region_ids)]
        if (missing := ids[rows] != region_ids).any():
            problem = f"the scores have no row for segment {region_ids[missing][0]}"
            raise InputError(problem, self.path)
        return self.values[rows]


def read_scores(source: PixelSource, kb: KnowledgeBase, grid: OnGrid | None = None) -> Scores:
    """Read scores for an image or a mask on `grid`, or for no image."""
    path = source_path(source)
    name = str(path or "scores")
    with reading(path):
        if path is not None and path.suffix.lower() in TABLE_SUFFIXES:
            values, ids = read_score_table(path, kb)
            return Scores(values, ids, path=path)
        if isinstance(source, np.ma.MaskedArray):  # Its mask must not depend on the axes' order.
            source = np.ma.filled(source.astype(np.float32), np.nan)
        if path is not None and path.is_dir():
            stored, pixels = _by_structure(path, kb)
        else:
            stored = _stored_scores(source, kb, grid)
            if _has_rows(stored, kb):
                rows = np.array(stored.pixels[..., 0], np.float64, order="C")
                return Scores(as_probabilities(rows, name), path=path)
            if stored.placement is None and grid is not None and len(grid.shape) > 2:
                raise InputError(
                    "a volume takes scores for each voxel or each region, and these are flat"
                )
            pixels = pixel_probabilities(stored, kb, grid, name)
        scores = Scores(
            pixels, None, stored.georeference, path, stored.orientation, stored.placement
        )
        if grid is not None and (scores.placement or grid.placement):
            require_same_grid(
                grid, scores, "the volume" if grid.placement else "the image", "the scores"
            )
        elif grid is not None:
            require_same_ground(grid, scores, "the image", "the scores")
    note_left_out(path, ~np.isnan(pixels[..., 0]))
    return scores


def read_pixel_scores(source: PixelSource, kb: KnowledgeBase, mask: OnGrid) -> NDArray[Any]:
    """The values of scores for the repair of a mask."""
    scores = read_scores(source, kb, mask)
    if not scores.of_pixels:
        raise InputError("a repair needs scores for each pixel, not for each region", scores.path)
    return scores.values


def _stored_scores(source: PixelSource, kb: KnowledgeBase, grid: OnGrid | None) -> Stored:
    """A volume's come with their channels last. A plane's keep their axes."""
    path, on_volume = source_path(source), grid is not None and len(grid.shape) > 2
    if (array := plain_array(source)) is None:
        stored = read_as_stored(source)
        if on_volume and stored.as_volume is not None:
            stored = replace(stored.as_volume(), path=path)
        return beside(stored, grid)
    array = array[0] if array.ndim == 5 and len(array) == 1 else array  # A batch of one.
    if array.ndim == 4 and array.shape[1] == 1 and path is not None and is_from_nnunet(path):
        array = array[:, 0]  # It gives a flat image a depth of 1.
    is_volume = (array.ndim == 4 and len(array) > 1) or (on_volume and array.ndim in (3, 4))
    if not is_volume or array.dtype.kind not in "buif":
        return replace(from_array(array), path=path)
    return voxel_scores(array, len(kb.labels), partial(_can_stand_for, kb=kb), grid, path)


def _has_rows(stored: Stored, kb: KnowledgeBase) -> bool:
    """Whether this is a plain array of (regions, labels)."""
    return stored.bare and stored.pixels.shape[1:] == (len(kb.labels), 1) and len(kb.labels) > 1


def _by_structure(folder: Path, kb: KnowledgeBase) -> tuple[Stored, NDArray[np.float32]]:
    """From a file for each label. One label may have none, and takes what the others leave."""
    stored, labels = scores_by_structure(folder, kb)
    values = _as_floats(stored, stored.pixels)
    if len(labels) == len(kb.labels):
        return stored, as_probabilities(values, str(folder))
    (rest,) = set(range(len(kb.labels))) - set(labels)
    return stored, with_remainder(values, _scale_type(stored, values), rest)


def _as_floats(stored: Stored, pixels: NDArray[Any]) -> NDArray[np.float32]:
    """With the file's scale and offset. A caller's own array is always copied."""
    if stored.path is None:
        values = np.array(pixels, np.float32, order="C")
    else:
        values = np.require(pixels, np.float32, ["C", "W"])
    if stored.scaling is not None:
        scales, offsets = np.transpose(stored.scaling)
        values *= scales
        values += offsets
    return values


def _scale_type(stored: Stored, values: NDArray[np.float32]) -> np.dtype[Any]:
    """The type that hints at the scores' scale. A volume's floats of 0 and 1 come as bytes."""
    are_shares = stored.scaling or (stored.placement and not values.max() > 1)
    return values.dtype if are_shares else stored.pixels.dtype


def pixel_probabilities(
    stored: Stored, kb: KnowledgeBase, grid: OnGrid | None, name: str
) -> NDArray[np.float32]:
    """(..., L), with NaN at nodata."""
    valid = stored.has_data(in_any_band=stored.nodata == 0)  # A score of 0 is an ordinary one.
    if stored.has_alpha and not stored.bare and stored.channels.shape[2] <= len(kb.labels) != 4:
        valid, count = stored.valid(), stored.channels.shape[2]
        scaling, names = stored.scaling and stored.scaling[:count], stored.descriptions[:count]
        stored = replace(stored, pixels=stored.channels, scaling=scaling, descriptions=names)
    channels = _named_channels(stored.descriptions, kb, name)
    pixels, count = stored.pixels, stored.pixels.shape[-1]
    if stored.placement is None:
        pixels = _labels_last(stored, kb, grid, are_named=channels is not None)
    elif not (channels or count == len(kb.labels) or _can_stand_for(count, kb)):
        raise InputError(
            f"the scores have {count} channel(s), but there are {len(kb.labels)} labels; "
            "give a channel for each, or a folder with a file for each"
        )
    values = _as_floats(stored, pixels)
    if valid is not None:
        np.copyto(values, np.nan, where=~valid[..., None])
    if channels is not None:
        return _summed(as_probabilities(_taken(values, [*chain(*channels)]), name), channels)
    if values.shape[-1] == 1 and len(kb.labels) == 2:
        _log.info("%s: its one band is read as the score of %s.", name, kb.labels[1].name)
        return both_classes(values, _scale_type(replace(stored, pixels=pixels), values))
    values = as_probabilities(values, name)
    if values.shape[-1] == len(kb.labels):
        return values
    by_value = [list(label.values) for label in kb.labels]
    if values.shape[-1] > sum(map(len, by_value)):
        _log.info("%s: the channels of the values under `ignore` are not used.", name)
    return _summed(_taken(values, [*chain(*by_value)]), by_value)


def _summed(values: NDArray[Any], channels: list[list[int]]) -> NDArray[Any]:
    """A label with several values may have a channel for each. These come label by label."""
    if values.shape[-1] == len(channels):
        return values
    return np.add.reduceat(values, np.cumsum([0, *map(len, channels[:-1])]), axis=-1)


def _channels_by_label(names: Sequence[str], kb: KnowledgeBase) -> list[list[int]]:
    labels = named_labels(names, kb)
    return [
        [at for at, own in enumerate(labels) if own == label] for label in range(len(kb.labels))
    ]


def _is_whole(channels: list[int], label: Label, names: Sequence[str]) -> bool:
    """Whether a label has one channel, or one for each of its values."""
    are_distinct = len({folded(names[at]) for at in channels}) == len(channels)
    return len(channels) in (1, len(label.values)) and are_distinct


def _named_channels(
    descriptions: tuple[str, ...], kb: KnowledgeBase, name: str
) -> list[list[int]] | None:
    """Each label's bands by their descriptions, or None if descriptions do not speak of labels."""
    labels, channels = named_labels(descriptions, kb), _channels_by_label(descriptions, kb)
    if all(_is_whole(*each, descriptions) for each in zip(channels, kb.labels, strict=True)):
        if unused := [
            each or "?" for each, label in zip(descriptions, labels, strict=True) if label is None
        ]:
            _log.info("%s: no label has the name of the band(s) %s.", name, ", ".join(unused))
        return channels
    if len(descriptions) == 1 and len(kb.labels) == 2 and _may_be_second(descriptions[0], kb):
        return None
    if any(near_label(each, kb) is not None for each in descriptions) or numbered_otherwise(
        descriptions, kb
    ):
        missing = [label.name for at, label in enumerate(kb.labels) if labels.count(at) != 1]
        raise InputError(
            f"its bands are named {', '.join(each or '?' for each in descriptions)}, which nearly "
            f"matches the labels, but there is not one band for {', '.join(missing)}; "
            "rename the bands or the labels"
        )
    if any(descriptions):
        pairs = (
            f"{band} as {label}" for band, label in zip(descriptions, kb.label_names, strict=False)
        )
        _log.info("%s: bands are read in the order of the labels: %s.", name, ", ".join(pairs))
    return None


def _may_be_second(description: str, kb: KnowledgeBase) -> bool:
    """Whether one band, so described, can be the score of the second of two labels."""
    is_negated = re.search(r"(\b|_)(no|non|not)(\b|_)", description.casefold())
    return near_label(description, kb) != 0 and not is_negated


def _labels_last(
    stored: Stored, kb: KnowledgeBase, grid: OnGrid | None, *, are_named: bool
) -> NDArray[Any]:
    """The one view (h, w, channels) that fits the labels and the grid."""
    pixels, count, kinds = stored.pixels, len(kb.labels), assumed().scores_are
    if stored.palette is not None and pixels.shape[2] == 1:
        pixels = stored.palette[:, :1][pixels[..., 0]]
    views = [pixels]
    if stored.bare and pixels.shape[2] > 1 and "labels-last" not in kinds:
        first = np.moveaxis(pixels, 0, -1)
        views = [first] if "labels-first" in kinds else [pixels, first]
    given = pixels.shape[:2] if pixels.shape[2] == 1 else pixels.shape
    if not are_named:
        exact = [view for view in views if view.shape[2] == count]
        views = exact or [view for view in views if _can_stand_for(view.shape[2], kb)]
    if not views:
        raise InputError(
            f"the scores have shape {given}, but {count} labels need (height, width, {count}), "
            f"({count}, height, width) or (regions, {count}); the number of any further channel, "
            "such as void, goes under `ignore`"
        )
    if grid is not None:
        exact = [view for view in views if view.shape[:2] == grid.shape]
        fitting = exact or [view for view in views if _is_in_proportion(view.shape, grid.shape)]
        if (
            not fitting
            and "stretched" not in kinds
            and not (grid.georeference and stored.georeference)
        ):
            hint = rotation_hint(grid, Footprint(views[0].shape[:2], None, stored.orientation))
            raise InputError(
                f"the scores have shape {given}, but the image's (height, width) is {grid.shape}, "
                "in other proportions"
                + (
                    hint
                    or "; if the whole image was resized to them, "
                    "with no padding or cropping, give --scores-are stretched"
                )
            )
        views = fitting or views
    if len(views) > 1 and count > 1:
        raise InputError(
            f"the axes of scores of shape {given} are ambiguous; give --scores-are labels-first "
            "or --scores-are labels-last"
        )
    return views[0]


def _can_stand_for(channels: int, kb: KnowledgeBase) -> bool:
    """Whether this is a binary classifier's output, or a channel for each value, ignored or not."""
    values = kb.used_values
    is_by_value = values <= set(range(channels)) <= {*values, *kb.ignore}
    return is_by_value or (channels == 1 and len(kb.labels) == 2)


def _is_in_proportion(shape: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether one factor takes both sides to the other's, give or take the rounding of each."""
    (rows, columns), (height, width) = sorted([shape[:2], other[:2]])
    return (
        rows < height
        and columns < width
        and (rows - 1) * width < (columns + 1) * height
        and (columns - 1) * height < (rows + 1) * width
    )


def _taken(values: NDArray[np.float32], channels: list[int]) -> NDArray[np.float32]:
    """These channels, in the same memory if they are only reordered."""
    if len(channels) < values.shape[-1]:
        return values.take(channels, axis=-1)
    if channels != sorted(channels):
        for rows in slabs(values.shape):
            values[rows] = values[rows].take(channels, axis=-1)
    return values


def read_score_table(path: Path, kb: KnowledgeBase) -> tuple[Floats, "pd.Series[str] | None"]:
    """Probabilities (rows, L), and each row's id if there is such a column."""
    cells, names = read_cells(path), kb.label_names
    header, body = [str(cell) for cell in cells.iloc[0]], cells.iloc[1:]
    if not _is_header(cells, kb):
        if len(header) != len(names):
            raise InputError(
                f"the table has {len(header)} columns and no header, but there are "
                f"{len(names)} labels; start it with the line id,{','.join(names)}"
            )
        header, body = names, cells
    if body.empty:
        raise InputError("the table has no rows of scores")
    id_column = _id_column(header, body, kb, int(cells.index[0]))
    columns = _label_columns(header, kb, id_column is not None, int(cells.index[0]))
    scores = [
        number_column(body.iloc[:, column].str.rstrip("% "), f"a score for {name}")
        for name, own in zip(names, columns, strict=True)
        for column in own
    ]
    probabilities = _summed(as_probabilities(np.column_stack(scores), str(path)), columns)
    return probabilities, None if id_column is None else body.iloc[:, id_column]


def _is_header(cells: pd.DataFrame, kb: KnowledgeBase) -> bool:
    """pandas heads unnamed columns 0, 1, 2. Only with two labels could that be a row of scores."""
    first = cells.iloc[0].str.rstrip("% ")
    if as_numbers(first).isna().any():
        return True
    if set(map(folded, kb.label_names)) <= set(map(folded, first)):
        return True
    return len(kb.labels) > 2 and None not in named_labels(list(first), kb)


def _id_column(header: list[str], body: pd.DataFrame, kb: KnowledgeBase, line: int) -> int | None:
    """A column named for ids, or else the index that pandas or R saved, unless it only counts."""
    labels = named_labels(header, kb)
    free = [column for column, label in enumerate(labels) if label is None]
    named = [column for column in free if folded(header[column]) in ID_HEADERS]
    if len(named) > 1:
        raise InputError("two columns hold ids", line=line)
    if named:
        return named[0]
    for column in (column for column in free if _INDEX_HEADER.fullmatch(header[column])):
        numbers = as_numbers(body.iloc[:, column]).to_numpy()
        if numbers[0] not in (0, 1) or (np.diff(numbers) != 1).any():
            return column
    return None


def _label_columns(
    header: list[str], kb: KnowledgeBase, has_ids: bool, line: int
) -> list[list[int]]:
    labels, columns = named_labels(header, kb), _channels_by_label(header, kb)
    # Beside ids and every label, a further column cannot be one of them misnamed.
    is_complete = has_ids and set(labels) >= set(range(len(kb.labels)))
    for name, label in zip(header, labels, strict=True):
        is_for_ids = folded(name) in ID_HEADERS or _INDEX_HEADER.fullmatch(name)
        if label is None and not is_for_ids and not is_complete:
            raise InputError(unknown("column", name, ["id", *kb.label_names]), line=line)
        if label is not None and not _is_whole(columns[label], kb.labels[label], header):
            raise InputError(f"two columns hold {kb.labels[label].name}", line=line)
    if missing := [name for label, name in enumerate(kb.label_names) if label not in labels]:
        raise InputError(f"there is no column for {', '.join(missing)}", line=line)
    return columns


def as_ids(cells: "pd.Series[str]", are_text: bool) -> NDArray[Any]:
    """Only the scene can say whether `007` is a name or the number 7."""
    if not are_text and not (is_whole := cells.str.fullmatch(_WHOLE_NUMBER)).all():
        line = first_line(~is_whole)
        raise InputError(f"an id must be a plain whole number, not '{cells[line]}'", line=line)
    ids = cells.str.strip() if are_text else as_numbers(cells).astype(np.int64)
    if (repeated := ids.duplicated()).any():
        line = first_line(repeated)
        raise InputError(f"id {ids[line]} has two rows", line=line)
    return np.asarray(ids, str if are_text else np.int64)
