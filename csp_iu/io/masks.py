"""Masks: a label for each pixel. They are read in any form, and written back in the same."""

from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Ints
from csp_iu.errors import InputError
from csp_iu.geodesy import Georeference
from csp_iu.io.legends import IGNORED, Legend, decode, value_legend
from csp_iu.io.paths import holds_annotations, source_path
from csp_iu.io.pixels.alignment import OnGrid
from csp_iu.io.pixels.formats import PixelSource, read_stored, write_stored
from csp_iu.io.pixels.plain_arrays import as_volume
from csp_iu.io.pixels.stored import Stored, distinct_values, note_left_out
from csp_iu.language.knowledge import KnowledgeBase


@dataclass(frozen=True, eq=False)
class Mask:
    """`labels` (H, W) holds positions in the knowledge base's labels, and -1 where ignored."""

    labels: Ints
    stored: Stored
    legend: Legend
    orientation: int | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    @property
    def georeference(self) -> Georeference | None:
        return self.stored.georeference

    def redrawn(self, labels: Ints, kb: KnowledgeBase) -> Stored:
        """This mask in its own form, with new labels. Ignored pixels keep their values.

        If that form has no code for a new label, all labels are given as their values.
        """
        changed = (labels != self.labels) & (self.labels != IGNORED) & (labels != IGNORED)
        positions, which = np.unique(labels[changed], return_inverse=True)
        stored = self._with_ignored((labels == IGNORED) & (self.labels != IGNORED))
        if not positions.size:
            return stored
        codes = [self.legend.codes[position] for position in positions]
        if None in codes:
            return _label_picture(labels, kb, self.georeference)
        colours = np.array([kb.labels[position].color for position in positions])
        stored, values = _with_room_for(stored, self.legend, np.array(codes), colours)
        if _is_nodata(stored, values).any():
            name = kb.labels[positions[_is_nodata(stored, values).argmax()]].name
            problem = f"'{name}' cannot be written, since its value is this mask's nodata"
            raise InputError(f"{problem}; give the mask another nodata value", stored.path)
        pixels = stored.pixels.copy()
        pixels[changed, : values.shape[1]] = values[which]
        return replace(stored, pixels=pixels)

    def _with_ignored(self, erased: Bools) -> Stored:
        """Each erased pixel copies the nearest ignored one, however the file marks those."""
        if not erased.any():
            return self.stored
        from scipy.ndimage import distance_transform_cdt

        nearest = distance_transform_cdt(
            self.labels != IGNORED, return_distances=False, return_indices=True
        )
        sources = tuple(nearest[:, erased])
        pixels, gaps = self.stored.pixels.copy(), self.stored.gaps
        pixels[erased] = pixels[sources]
        if gaps is not None:
            gaps = gaps.copy()
            gaps[erased] = gaps[sources]
        return replace(self.stored, pixels=pixels, gaps=gaps)


def read_mask(
    source: PixelSource, kb: KnowledgeBase, *, sparse: bool = False, grid: OnGrid | None = None
) -> Mask:
    """Read labels by value or colour from pixels, or by name from annotations.

    With `sparse`, what no annotation covers is ignored even if there is a label `background`.
    `grid` is the image's, for annotations that state no size.
    """
    if (path := source_path(source)) is not None and holds_annotations(path):
        from csp_iu.io.annotations.drawing import draw_annotations

        drawn, orientation = draw_annotations(path, kb, sparse, grid)
        picture = _label_picture(drawn, kb, grid.georeference if grid else None)
        return Mask(drawn, replace(picture, path=path), value_legend(kb), orientation)
    stored = as_volume(source, partial(_could_be_colours, kb)) or read_stored(source)
    if stored.channels.dtype != np.uint8 and not stored.is_stack:
        stored = stored.without_copies()  # They cannot be colours.
    valid = stored.valid()
    labels, legend = decode(stored, valid, kb)
    if valid is not None:
        _note_unlabelled(stored, valid, legend, kb)
    if legend.by_colour:
        stored = replace(stored, pixels=stored.as_shown(stored.pixels), levels=None)
    return Mask(labels, stored, legend, stored.orientation)


def _could_be_colours(kb: KnowledgeBase, array: NDArray[Any]) -> bool:
    """Whether an array of three axes is a picture, rather than a volume of label values."""
    if array.shape[2] not in (3, 4):
        return False
    is_grey = array.shape[2] == 3 and not np.ptp(array.astype(np.float64), axis=2).any()
    values = [*(label.value for label in kb.labels), *value_legend(kb).ignored]
    are_values = np.isin(array, values).all()
    return is_grey or not are_values or any(label.states_color for label in kb.labels)


def _note_unlabelled(stored: Stored, valid: Bools, legend: Legend, kb: KnowledgeBase) -> None:
    """Nodata that hides a label's value is more often a slip than a choice."""
    why = "nodata" if stored.palette is None and not stored.has_alpha else "transparent or nodata"
    if legend.by_colour or stored.has_alpha:
        note_left_out(stored.path, valid, why)
        return
    labels = set(legend.labels_of(distinct_values(stored.codes("a mask"), ~valid)).tolist())
    if hidden := [kb.labels[label].name for label in sorted(labels) if label >= 0]:
        why += f", though they have the value of {' or '.join(hidden)}"
    if labels != {IGNORED}:
        note_left_out(stored.path, valid, why)


def write_labels(
    path: str | PathLike[str],
    labels: Ints,
    kb: KnowledgeBase,
    georeference: Georeference | None = None,
) -> None:
    """Write label positions (H, W) as their values, with their colours. -1 becomes nodata."""
    write_stored(path, _label_picture(labels, kb, georeference))


def labels_suffix(kb: KnowledgeBase, georeference: Georeference | None = None) -> str:
    return ".png" if georeference is None and _values(kb).dtype == np.uint8 else ".tif"


def label_values(labels: Ints, kb: KnowledgeBase) -> Ints:
    """The labels' values. For -1 it is a value under `ignore`, or else one that no label has."""
    return _values(kb)[labels]


def _values(kb: KnowledgeBase) -> Ints:
    """Each label's value, then the one for no label, in the smallest dtype."""
    values = [label.value for label in kb.labels]
    ceiling = 255 if max(values) <= 255 else 65535
    ignored = [value for value in kb.ignore if isinstance(value, int) and 0 <= value <= ceiling]
    spare = [*ignored, *range(ceiling, ceiling - 256, -1), max(values) + 1]
    values.append(next(value for value in spare if value not in values))
    return np.array(values, _smallest_dtype(np.array(values)))


def _smallest_dtype(values: Ints) -> np.dtype[Any]:
    low, high = int(values.min()), int(values.max())
    return np.min_scalar_type(high if low >= 0 else min(low, -high - 1, -129))


def _label_picture(labels: Ints, kb: KnowledgeBase, georeference: Georeference | None) -> Stored:
    values, palette = _values(kb), None
    if values.dtype in (np.uint8, np.uint16):
        palette = np.full((np.iinfo(values.dtype).max + 1, 4), (0, 0, 0, 255), np.uint8)
        palette[values[:-1], :3] = [label.color for label in kb.labels]
        palette[values[-1], 3] = 0
    pixels = values[labels][..., None]
    return Stored(pixels, palette=palette, nodata=int(values[-1]), georeference=georeference)


def _with_room_for(
    stored: Stored, legend: Legend, codes: Ints, colours: Ints
) -> tuple[Stored, NDArray[Any]]:
    """What to store (k, channels) for these codes, and a form of the mask that can hold it."""
    if not legend.by_colour:
        return _with_values(stored, codes, colours), codes[:, None]
    rgb = codes[:, None] >> [16, 8, 0] & 255
    if stored.palette is not None:
        return _with_palette_entries(stored, stored.palette, rgb)
    if stored.channels.shape[2] == 3:
        return stored, rgb
    if not np.ptp(rgb, axis=1).any():
        return stored, rgb[:, :1]
    return replace(stored, pixels=np.dstack([stored.channels] * 2 + [stored.pixels])), rgb


def _with_values(stored: Stored, values: Ints, colours: Ints) -> Stored:
    """Widen the dtype if these values need it, and colour their palette entries if unused."""
    pixels, palette = stored.pixels, stored.palette
    if (values.astype(pixels.dtype) != values).any():
        dtype = np.promote_types(pixels.dtype, _smallest_dtype(values))
        return replace(stored, pixels=pixels.astype(dtype), palette=None)
    if palette is None:
        return stored
    is_blank = (palette[values] == (0, 0, 0, 255)).all(axis=1) & ~np.isin(values, pixels)
    palette = palette.copy()
    palette[values[is_blank], :3] = colours[is_blank]
    return replace(stored, palette=palette)


def _with_palette_entries(
    stored: Stored, palette: NDArray[np.uint8], colours: Ints
) -> tuple[Stored, Ints]:
    """An entry (k, 1) for each colour: one in use that has it, or else a free one."""
    palette = palette.copy()
    is_taken = np.bincount(stored.pixels[..., 0].ravel(), minlength=len(palette)) > 0
    is_nodata = (palette[:, 3] == 0) | (np.arange(len(palette)) == stored.nodata)
    entries = []
    for colour in colours:
        matches = is_taken & (palette[:, :3] == colour).all(axis=1)
        choices = np.flatnonzero((matches if matches.any() else ~is_taken) & ~is_nodata)
        if not choices.size:
            raise InputError("this mask's palette is full; save it as RGB", stored.path)
        palette[choices[0], :3], is_taken[choices[0]] = colour, True
        entries.append(choices[:1])
    return replace(stored, palette=palette), np.array(entries)


def _is_nodata(stored: Stored, values: NDArray[Any]) -> Bools:
    """Which of these pixels (k, channels) would not count if the mask held them."""
    is_nodata = np.asarray((values == stored.nodata).all(axis=1))
    if stored.palette is not None:
        is_nodata |= stored.palette[values[:, 0], 3] == 0
    return is_nodata
