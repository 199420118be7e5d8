"""Which label each value or colour in a mask stands for."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Ints
from csp_iu.assumptions import assumed
from csp_iu.errors import InputError
from csp_iu.io.file_legends import listed_values, values_by_name
from csp_iu.io.pixels.stored import Stored, colour_codes, first_pixel
from csp_iu.language.knowledge import KnowledgeBase
from csp_iu.language.label_tables import BACKGROUND
from csp_iu.scene.runs import painted, run_starts

IGNORED = -1
_UNKNOWN = -2
GREY = 0x010101  # Times a level, the code of that grey.
_WHITE = 255 * GREY
_MOST_IN_A_BYTE = 125  # Labels, with room for the one or two that code adds as marks.
_MOST_ID = 2**53  # Past this, floats cannot tell whole numbers apart.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Legend:
    """Each label's codes: values or, `by_colour`, colours as 0xRRGGBB. It may have none.

    `rest` is the label that takes every other whole number, as an id.
    """

    codes: tuple[tuple[int, ...], ...]
    ignored: tuple[int, ...]
    by_colour: bool = False
    rest: int | None = None

    @property
    def is_one_to_one(self) -> bool:
        """Whether a pixel's code says no more than its label does."""
        return self.rest is None and all(len(own) <= 1 for own in self.codes)

    def labels_of(self, codes: NDArray[Any]) -> NDArray[np.int16]:
        table = {code: label for label, own in enumerate(self.codes) for code in own}
        table |= dict.fromkeys(self.ignored, IGNORED)
        labels = np.array([table.get(code, _UNKNOWN) for code in codes.tolist()], np.int16)
        if self.rest is not None:
            is_id = (codes == np.floor(codes)) & (np.abs(codes.astype(np.float64)) < _MOST_ID)
            labels[(labels == _UNKNOWN) & is_id] = self.rest
        return labels

    def as_greys(self) -> "Legend":
        """These values, in a file that stores a grey picture's colours."""
        return Legend(tuple(map(_greys, self.codes)), _greys(self.ignored), by_colour=True)


def _greys(values: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(value * GREY for value in values if 0 <= value <= 255)


def background_of(kb: KnowledgeBase) -> int:
    """The position of the label named `background`, or else no label's."""
    names = [name.casefold() for name in kb.label_names]
    return names.index(BACKGROUND) if BACKGROUND in names else IGNORED


def value_legend(kb: KnowledgeBase) -> Legend:
    ignored = tuple(each for each in kb.ignore if isinstance(each, int))
    return Legend(tuple(label.values for label in kb.labels), ignored, rest=kb.instance_label)


def colour_legend(kb: KnowledgeBase) -> Legend:
    """A default colour is only for pictures, and never decides a label."""
    codes = (tuple(map(int.from_bytes, label.stated_colors)) for label in kb.labels)
    ignored = (int.from_bytes(each) for each in kb.ignore if isinstance(each, tuple))
    return Legend(tuple(codes), tuple(ignored), by_colour=True)


def _id_colour_legend(kb: KnowledgeBase) -> Legend:
    """Where other colours are ids, a label that states no colour has the grey of its value."""
    stated, greys = colour_legend(kb), value_legend(kb).as_greys()
    taken = {*chain(*stated.codes), *stated.ignored}
    codes = (
        own or tuple(grey for grey in by_value if grey not in taken)
        for own, by_value in zip(stated.codes, greys.codes, strict=True)
    )
    ignored = (*stated.ignored, *(grey for grey in greys.ignored if grey not in taken))
    return Legend(tuple(codes), ignored, by_colour=True, rest=kb.instance_label)


def decode(stored: Stored, valid: Bools | None, kb: KnowledgeBase) -> tuple[Ints, Legend]:
    """Label positions (H, W), and the first legend that accounts for every valid pixel."""
    codes = stored.codes("a mask")
    codes = codes.astype(np.uint8) if codes.dtype == bool else codes
    starts = run_starts(codes[..., None], valid)
    is_kept = slice(None) if valid is None else valid.ravel()[starts[:-1]]
    keys = codes.ravel()[starts[:-1]][is_kept]
    used = np.unique(keys)
    readings = list(_Entries(stored, used, kb).readings())
    complete = [each for each in readings if _UNKNOWN not in each[1]]
    legend, labels = (complete or readings)[0]
    fits_a_byte = codes.ndim > 2 and len(kb.labels) <= _MOST_IN_A_BYTE
    by_run = np.full(len(starts) - 1, IGNORED, np.int8 if fits_a_byte else np.int16)
    by_run[is_kept] = labels[np.searchsorted(used, keys)]
    positions = painted(starts, by_run).reshape(codes.shape)
    if not complete:
        problem = _describe_unknown(stored, positions == _UNKNOWN, legend, kb)
        raise InputError(problem, stored.path)
    return positions, legend


_Reading = tuple[Legend, NDArray[np.int16]]


class _Entries:
    """The distinct values or colours of one mask, and the ways in which they may be read."""

    def __init__(self, stored: Stored, used: NDArray[Any], kb: KnowledgeBase) -> None:
        self._stored, self._used, self._kb = stored, used, kb
        self._by_value, self._by_colour = value_legend(kb), colour_legend(kb)
        self._as_drawn = Legend(
            tuple((int.from_bytes(each.color),) for each in kb.labels), (), True
        )
        self._values_are_stated = any(label.states_value for label in kb.labels)

    def readings(self) -> Iterator[_Reading]:
        """Legends in order of authority, each with the labels that it gives the entries."""
        stored, used = self._stored, self._used
        yield from self._class_readings()
        if stored.structures and (legend := self._named_legend()) is not None:
            yield legend, legend.labels_of(used)
        elif self._kb.instance_label is not None:
            yield self._reading_with_ids()
        elif stored.palette is not None:
            yield from self._palette_readings(colour_codes(stored.palette[used]))
        elif stored.channels.shape[-1] == 3:
            readings = list(self._colour_readings(used))
            # A grey mask that cannot be read is best told which of its values is unknown.
            is_grey = not (used % GREY).any() and not any(self._by_colour.codes)
            yield from readings[1:] + readings[:1] if is_grey else readings
        else:
            for legend in self._value_legends():
                yield legend, legend.labels_of(used)
            if used.dtype.kind == "u" and (shown := stored.as_shown(used)).dtype == np.uint8:
                # An optimiser may have cut the depth. A stray value must not pass for ignored.
                readings = list(self._colour_readings(shown.astype(np.int64) * GREY))
                yield from (
                    each for each in readings if not stored.levels or IGNORED not in each[1]
                )

    def _class_readings(self) -> Iterator[_Reading]:
        """By a map's class names, if they account for every pixel and nothing else is stated."""
        if not self._stored.class_names or self._kb.instance_label is not None:
            return
        codes = listed_values(self._stored.class_names, self._kb)
        legend = Legend(tuple(codes), self._by_value.ignored)
        named = legend.labels_of(self._used)
        if self._values_are_stated:
            if ((named >= 0) & (named != self._by_value.labels_of(self._used))).any():
                message = "%s: its class names and the labels' values disagree; the values count."
                _log.warning(message, self._stored.path)
        elif _UNKNOWN not in named and assumed().palette is None:
            yield legend, named

    def _named_legend(self) -> Legend | None:
        """From the file's own legend. Its structures that are no labels are ignored, or are ids."""
        entries, rest = self._stored.structures, self._kb.instance_label
        codes = values_by_name(entries, self._kb, self._used.tolist(), self._stored.path)
        if codes is None:
            return None
        others = [0, *(each.value for each in entries if rest is None)]
        ignored = {*self._by_value.ignored, *others}.difference(*codes)
        return Legend(tuple(codes), tuple(sorted(ignored)), rest=rest)

    def _reading_with_ids(self) -> _Reading:
        """Any reading accounts for every pixel here, so the file's form must choose one."""
        stored, used, by_colour = self._stored, self._used, _id_colour_legend(self._kb)
        if _is_jpeg(stored):
            problem = "JPEG blends a mask's values, and each blend would be an id; save it as PNG"
            raise InputError(problem, stored.path)
        if stored.palette is None:
            legend = by_colour if stored.channels.shape[-1] == 3 else self._by_value
            return legend, legend.labels_of(used)
        colours = colour_codes(stored.palette[used])
        if self._colours_are_ids(colours):
            return by_colour, by_colour.labels_of(colours)
        indexed = self._by_value.labels_of(used)
        indexed[np.isin(colours, self._by_colour.ignored)] = IGNORED
        return self._by_value, indexed

    def _colours_are_ids(self, colours: Ints) -> bool:
        """Whether a palette's colours count, rather than its indices."""
        if (choice := assumed().palette) is not None:
            return choice == "colours"
        if not self._values_are_stated and (self._by_colour.labels_of(colours) >= 0).any():
            return True
        if len(colours) > 1 and self._used[0] == 0 and colours[0] and (colours == 0).sum() == 1:
            raise InputError(
                "its palette's indices and colours disagree, since black is not index 0; give "
                "--palette indices, or --palette colours to read black as 0",
                self._stored.path,
            )
        return False

    def _value_legends(self) -> Iterator[Legend]:
        yield self._by_value
        if len(self._kb.labels) == 2 and not self._values_are_stated:
            yield Legend(((0,), (255,)), self._by_value.ignored)

    def _colour_readings(self, colours: Ints) -> Iterator[_Reading]:
        for legend in (self._by_colour, *(each.as_greys() for each in self._value_legends())):
            yield legend, legend.labels_of(colours)

    def _palette_readings(self, colours: Ints) -> list[_Reading]:
        """Programs that compress a picture reorder its palette, so colours may outrank indices."""
        by_index = [(each, each.labels_of(self._used)) for each in self._value_legends()]
        by_colour, *by_level = self._colour_readings(colours)
        indexed, coloured = by_index[0][1], by_colour[1]
        # An entry may be ignored by its index or by its colour.
        indexed[(indexed == _UNKNOWN) & (coloured == IGNORED)] = IGNORED
        coloured[(coloured == _UNKNOWN) & (indexed == IGNORED)] = IGNORED
        if (choice := assumed().palette) is not None:
            return by_index if choice == "indices" else [by_colour, *by_level]
        if (coloured == indexed).all() and _UNKNOWN not in indexed:
            return by_index
        are_distinct = len(np.unique(colours)) == len(colours)
        greys = [each for each in by_level if _UNKNOWN not in each[1] and are_distinct]
        if greys and (greys[0][1] != indexed).any() and self._is_grey_picture(colours, indexed):
            return greys
        is_reordered = (
            self._has_the_labels_colours(colours, coloured) and (coloured != indexed).any()
        )
        if is_reordered and not self._values_are_stated:
            return [by_colour]  # Alone, so that one stray colour is an error.
        as_drawn = self._as_drawn.labels_of(colours)
        if is_reordered or (_UNKNOWN not in as_drawn and (as_drawn != indexed).any()):
            self._note_disagreement(indexed)
        # A stray index must not pass for ignored.
        others = (
            each for each in (by_colour, *greys) if IGNORED not in each[1][indexed == _UNKNOWN]
        )
        return [*by_index, *others] if are_distinct else by_index

    def _is_grey_picture(self, greys: Ints, indexed: NDArray[np.int16]) -> bool:
        """Whether a palette of greys holds a picture's levels, and is not just a way to show it."""
        path = self._stored.path
        if not np.isin(greys, (0, _WHITE)).all() or (path and path.suffix.lower() == ".gif"):
            return True
        # Black and white are anyone's choice for two classes. A compressor leaves no entry unused.
        if _UNKNOWN in indexed or self._used[-1] >= len(self._used):
            return False
        if greys[0] == _WHITE:
            raise InputError(
                "its palette's indices and colours disagree, since index 0 is white; give "
                "--palette indices, or --palette colours to read white as 255",
                path,
            )
        self._note_disagreement(indexed)
        return False

    def _note_disagreement(self, indexed: NDArray[np.int16]) -> None:
        if _UNKNOWN not in indexed:
            message = "%s: its indices and colours disagree, and the indices count; see --palette."
            _log.info(message, self._stored.path or "mask")

    def _has_the_labels_colours(self, colours: Ints, labels: NDArray[np.int16]) -> bool:
        """Whether most entries have a label's colour or an ignored one, and no two the same."""
        known = colours[self._by_colour.labels_of(colours) != _UNKNOWN]
        return len(np.unique(known)) == len(known) > int((labels == _UNKNOWN).sum())


def _is_jpeg(stored: Stored) -> bool:
    return stored.path is not None and stored.path.suffix.lower() in (".jpg", ".jpeg")


def _describe_unknown(stored: Stored, unknown: Bools, legend: Legend, kb: KnowledgeBase) -> str:
    pixel, place = first_pixel(unknown, stored.placement)
    value = stored.channels[pixel]
    cause = ". JPEG blends a mask's values; save it as PNG" if _is_jpeg(stored) else ""
    if legend != colour_legend(kb):
        if not float(value[0]).is_integer():
            return f"a mask must hold whole numbers, but {place} holds {value[0]:g}"
        if name := {each.value: each.name for each in stored.structures}.get(int(value[0])):
            cause += f". The file's legend calls it {name}, and labels with such names need neither"
        return (
            f"the value {int(value[0])} at {place} is no label's; "
            f"give it to a label as its `value`, or list it under `ignore`{cause}"
        )
    if stored.palette is None and not any(label.states_color for label in kb.labels):
        cause += ". If its three bands are not colours, save each as a file"
    colour = tuple((value if stored.palette is None else stored.palette[value[0], :3]).tolist())
    return (
        f"the colour #{bytes(colour).hex()} {colour} at {place} is no label's; "
        f"give it to a label as its `color`, or list it under `ignore`{cause}"
    )
