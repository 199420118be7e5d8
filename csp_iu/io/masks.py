"""Masks: a label for each pixel, given by value or by colour."""

from collections import Counter
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Ints
from csp_iu.errors import InputError
from csp_iu.io.paths import holds_annotations, source_path
from csp_iu.io.pixels.formats import PixelSource, read_stored, writable_suffixes, write_stored
from csp_iu.io.pixels.grids import OnGrid
from csp_iu.io.pixels.stored import Stored, colour_codes, first_pixel
from csp_iu.language.knowledge import Color, KnowledgeBase
from csp_iu.scene.raster import Georeference

IGNORED = -1
_UNKNOWN = -2


@dataclass(frozen=True, eq=False)
class Mask:
    """`labels` (H, W) holds positions in the knowledge base's labels, and -1 where ignored."""

    labels: Ints
    stored: Stored
    by_colour: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    @property
    def georeference(self) -> Georeference | None:
        return self.stored.georeference

    def redrawn(self, labels: Ints, kb: KnowledgeBase) -> Stored:
        """This mask in its own form, with new labels. Ignored pixels keep their values."""
        changed = (labels != self.labels) & (self.labels != IGNORED)
        positions, which = np.unique(labels[changed], return_inverse=True)
        if not positions.size:
            return self.stored
        stored, colours = self.stored, np.array([kb.labels[i].color for i in positions])
        if not self.by_colour:
            values = np.array([[kb.labels[i].value] for i in positions])
            stored = _with_room_for(stored, values[:, 0], colours)
        elif stored.palette is None:
            values = colours
        else:
            values, stored = _palette_entries(stored, stored.palette, colours)
        pixels = stored.pixels.copy()
        pixels[changed, : values.shape[1]] = values[which]
        stored = replace(stored, pixels=pixels)
        if (valid := stored.valid()) is not None and (lost := changed & ~valid).any():
            name = kb.labels[labels[first_pixel(lost)[0]]].name
            problem = f"'{name}' cannot be written, since its value is this mask's nodata"
            raise InputError(f"{problem}; give the mask another nodata value", stored.path)
        return stored


def read_mask(
    source: PixelSource, kb: KnowledgeBase, *, sparse: bool = False, grid: OnGrid | None = None
) -> Mask:
    """Read labels by value, by colour from RGB, or by name from LabelMe and COCO files.

    With `sparse`, what no annotation covers is ignored even if there is a label `background`.
    docs/files.md gives the rules for palettes and for overlaps.
    """
    if (path := source_path(source)) is not None and holds_annotations(path):
        from csp_iu.io.annotations.drawing import draw_annotations

        drawn = draw_annotations(path, kb, sparse, grid)
        return Mask(
            drawn,
            replace(_label_picture(drawn, kb, grid and grid.georeference), path=path),
            by_colour=False,
        )
    stored = read_stored(source)
    codes, valid = stored.codes("a mask"), stored.valid()
    by_colour = stored.channels.shape[2] == 3
    if stored.palette is None:
        labels = _look_up(codes, _colour_legend(kb) if by_colour else _value_legend(kb))
    else:
        used = np.zeros(len(stored.palette), bool)
        used[codes if valid is None else codes[valid]] = True
        entries, by_colour = _palette_labels(stored.palette, used, kb)
        labels = entries[codes]
    if valid is not None:
        labels[~valid] = IGNORED
    if (unknown := labels == _UNKNOWN).any():
        raise InputError(_describe_unknown(stored, unknown, by_colour, kb), stored.path)
    return Mask(labels, stored, by_colour)


def write_mask(path: str | PathLike[str], mask: Mask, labels: Ints, kb: KnowledgeBase) -> None:
    """Write new labels in the form of `mask`: its dtype, palette, nodata and georeference."""
    write_stored(path, mask.redrawn(labels, kb))


def mask_suffix(mask: Mask, kb: KnowledgeBase) -> str:
    """The mask's own suffix if that format can hold any of the labels, else one that can."""
    stored = mask.stored
    stored.require_georeference()
    if not mask.by_colour:
        colours = np.array([label.color for label in kb.labels])
        stored = _with_room_for(stored, np.array([label.value for label in kb.labels]), colours)
    allowed, own = writable_suffixes(stored), stored.path.suffix.lower() if stored.path else ""
    return own if own in allowed else allowed[0]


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


def _value_legend(kb: KnowledgeBase) -> dict[int, int]:
    ignored = {value: IGNORED for value in kb.ignore if isinstance(value, int)}
    return {label.value: position for position, label in enumerate(kb.labels)} | ignored


def _colour_legend(kb: KnowledgeBase) -> dict[int, int]:
    """A colour that two labels share stands for neither."""
    uses = Counter(label.color for label in kb.labels)
    legend = {
        _code(label.color): position if uses[label.color] == 1 else _UNKNOWN
        for position, label in enumerate(kb.labels)
    }
    return legend | {_code(colour): IGNORED for colour in kb.ignore if isinstance(colour, tuple)}


def _code(colour: Color) -> int:
    return int.from_bytes(bytes(colour))


def _look_up(codes: NDArray[Any], legend: dict[int, int]) -> NDArray[np.int16]:
    if codes.dtype in (np.uint8, np.uint16):
        table = _look_up(np.arange(np.iinfo(codes.dtype).max + 1), legend)
        return np.asarray(table[codes])
    keys, positions = np.array(sorted(legend.items())).T
    nearest = np.searchsorted(keys[:-1], codes)
    return np.where(keys[nearest] == codes, positions.astype(np.int16)[nearest], _UNKNOWN)


def _palette_labels(
    palette: NDArray[np.uint8], used: Bools, kb: KnowledgeBase
) -> tuple[NDArray[np.int16], bool]:
    """Each palette entry's label, and whether it came from the entry's colour.

    Optimisers reorder a palette freely, so colours that are the labels' own outrank indices.
    Most are enough: one stray colour should be an error, and not turn the reading to indices.
    """
    colours = colour_codes(palette)
    by_index = _look_up(np.arange(len(palette)), _value_legend(kb))
    by_colour = _look_up(colours, _colour_legend(kb))
    known = used & (by_colour != _UNKNOWN)
    strays = used & ~known & (by_index != IGNORED)
    distinct = len(np.unique(colours[known]))
    if distinct == known.sum() > strays.sum() and (by_colour != by_index)[known].any():
        by_colour[(by_colour == _UNKNOWN) & (by_index == IGNORED)] = IGNORED
        return by_colour, True
    by_index[(by_index == _UNKNOWN) & (by_colour == IGNORED)] = IGNORED
    return by_index, False


def _describe_unknown(stored: Stored, unknown: Bools, by_colour: bool, kb: KnowledgeBase) -> str:
    pixel, place = first_pixel(unknown)
    value = stored.channels[pixel]
    if not by_colour:
        if not float(value[0]).is_integer():
            return f"a mask must hold whole numbers, but {place} holds {value[0]:g}"
        return (
            f"the value {int(value[0])} at {place} is no label's; "
            "give it to a label as its `value`, or list it under `ignore`"
        )
    colour = tuple((value if stored.palette is None else stored.palette[value[0], :3]).tolist())
    found = f"the colour #{_code(colour):06x} {colour} at {place}"
    if sharers := [label.name for label in kb.labels if label.color == colour]:
        return f"{found} belongs to {' and '.join(sharers)}; give each label its own `color`"
    return (
        f"{found} is no label's; give it to a label as its `color`, or list it under `ignore`. "
        "JPEG and smooth resizing blend a mask's colours"
    )


def _with_room_for(stored: Stored, values: Ints, colours: Ints) -> Stored:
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


def _palette_entries(
    stored: Stored, palette: NDArray[np.uint8], colours: Ints
) -> tuple[Ints, Stored]:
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
    return np.array(entries), replace(stored, palette=palette)
