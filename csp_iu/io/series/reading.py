"""A series as label positions, and a repaired one in the form of the given one."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.arrays import Ints
from csp_iu.errors import BandsError, InputError
from csp_iu.geometry import Grid
from csp_iu.io.legends import IGNORED, decode, value_legend
from csp_iu.io.masks import Mask, label_values, read_mask, why_left_out
from csp_iu.io.pixels.alignment import grid_of, require_same_grid
from csp_iu.io.pixels.formats import TIFF_SUFFIXES, writable_suffixes, write_stored
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.runs.names import Outputs
from csp_iu.io.series.dates import Date, OrderError, band_dates, order_of
from csp_iu.io.series.files import SeriesFiles, listed
from csp_iu.io.series.stacks import A_VOLUME, ONE_DATE, DateStack, read_stack, stacked
from csp_iu.language.knowledge import KnowledgeBase

_MOST_IN_A_BYTE = 125  # Labels, with room for the one or two that code adds as marks.

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Series:
    """`labels` (dates, rows, columns) holds label positions, and -1 where a date is missing.

    It goes earliest first, as `dates` and `masks` do. If one `stack` holds them all, `bands` has
    each date's position in that.
    """

    labels: Ints
    dates: Sequence[Date]
    masks: Sequence[Mask]
    files: SeriesFiles
    bands: Sequence[int]
    stack: DateStack | None = None

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.dates]

    @property
    def grid(self) -> Grid:
        return grid_of(*self.masks)

    def redrawn(self, labels: Ints, kb: KnowledgeBase) -> Iterator[Stored]:
        """Each date with new labels, in its own form and the order in which they are stored."""
        # Bands share one legend, so a label that it cannot write changes the values of all.
        by_values = self.stack is not None and not all(
            mask.can_hold(new) for mask, new in zip(self.masks, labels, strict=True)
        )
        for date in np.argsort(self.bands):
            mask, new = self.masks[date], labels[date]
            if by_values:
                stored = replace(mask.stored, palette=None, class_names=())
                mask = replace(mask, stored=stored, legend=value_legend(kb))
            anew = (new != IGNORED) & (by_values | (mask.labels == IGNORED))
            yield mask.opened(anew).redrawn(new, kb)

    def as_given(self, labels: Ints, kb: KnowledgeBase) -> NDArray[Any]:
        """`redrawn` as one array, masked if the given one was. Unlike forms give label values."""
        planes = list(self.redrawn(labels, kb))
        if len({each.pixels.shape for each in planes}) > 1:
            return np.stack([label_values(each, kb) for each in labels])
        values = stacked(planes)
        if values.shape == labels.shape and any(map(np.ma.isMaskedArray, self.files.sources)):
            return np.ma.masked_array(values, labels == IGNORED)
        return values

    def write(self, labels: Ints, kb: KnowledgeBase, outputs: Outputs) -> Iterator[Path]:
        planes, stems = self.redrawn(labels, kb), self.files.stems
        if self.stack is not None:
            path = outputs.files[f"{stems[0]}.labels{self.stack.suffix}"]
            yield from self.stack.write(path, list(planes))
            return
        for stem, given, plane in zip(stems, self.files.paths, planes, strict=True):
            yield from write_stored(outputs.files[f"{stem}.labels{_suffix(given, plane)}"], plane)


def _suffix(given: Path | None, plane: Stored) -> str:
    """The input's own, if it is one that is written and can hold this."""
    own = ".npy" if given is None else given.suffix.lower()
    own = ".tif" if own in TIFF_SUFFIXES else own.replace(".npz", ".npy")
    return own if own in (suffixes := writable_suffixes(plane)) else suffixes[0]


def read_series(files: SeriesFiles, kb: KnowledgeBase) -> Series:
    if (label := kb.instance_label) is not None:
        raise InputError(
            f"'{kb.labels[label].name}' has `instances: true`, but a series follows pixels and "
            "not objects; give that label its values instead",
            kb.path,
        )
    series = _of_files(files, kb) if files.dates else _of_bands(files, kb)
    _note_gaps(series, kb)
    return series


def _of_files(files: SeriesFiles, kb: KnowledgeBase) -> Series:
    if len(files.dates) < 2:
        raise InputError(ONE_DATE)
    labels, masks = _gathered(_masks_of_files(files, kb), len(files.dates), kb)
    return Series(labels, files.dates, masks, files, range(len(masks)))


def _of_bands(files: SeriesFiles, kb: KnowledgeBase) -> Series:
    stack = read_stack(files.sources[0])
    dates = _dates_of_bands(stack)
    bands = order_of(dates)
    planes = (_mask_of_band(stack, band, dates[band], kb) for band in bands)
    labels, masks = _gathered(planes, len(bands), kb)
    return Series(labels, [dates[band] for band in bands], masks, files, bands, stack)


def _note_gaps(series: Series, kb: KnowledgeBase) -> None:
    """Once for the whole series, with the cause at the first date that has one."""
    count, why = 0, None
    for mask in series.masks:
        if mask.stored.path is not None and (valid := mask.stored.valid()) is not None:
            count += valid.size - int(np.count_nonzero(valid))
            why = why or why_left_out(mask.stored, valid, mask.legend, kb)
    if why is not None:
        counts = f"{count:,} of {series.labels.size:,}"
        _log.info(
            "%s: over all dates, %s pixels are missing as %s.", series.files.name, counts, why
        )


def _dates_of_bands(stack: DateStack) -> list[Date]:
    count = len(stack.values)
    try:
        return band_dates(stack.whole.descriptions[:count], count)
    except OrderError as error:
        numbers = listed([at + 1 for at in error.positions])
        problem = f"bands {numbers} have one date, {error.date}; leave one out, or rename it"
        raise InputError(problem, stack.whole.path) from None


def _mask_of_band(stack: DateStack, band: int, date: Date, kb: KnowledgeBase) -> Mask:
    plane = stack.plane(band)
    try:
        labels, legend = decode(plane, plane.valid(), kb)
    except InputError as error:
        raise InputError(f"in {date.name}, {error.problem}", error.file) from None
    return Mask(labels, plane, legend, plane.orientation)


def _masks_of_files(files: SeriesFiles, kb: KnowledgeBase) -> Iterator[Mask]:
    """All lie on the grid of the first that is placed, or else of the first."""
    names = [str(path or date.name) for path, date in zip(files.paths, files.dates, strict=True)]
    reference: tuple[Mask, str] | None = None
    for source, name in zip(files.sources, names, strict=True):
        try:
            mask = read_mask(source, kb, grid=reference and reference[0], notes_gaps=False)
        except BandsError as error:
            raise InputError(
                f"{error.problem}. With several files ({listed(names)}) each is one date, so a "
                "file with a band for each date must be given alone",
                error.file,
            ) from None
        if len(mask.shape) > 2:
            raise InputError(f"{A_VOLUME}; if its pages are dates, give it alone", name)
        if reference is not None:
            require_same_grid(reference[0], mask, reference[1], name)
        if reference is None or (mask.georeference and not reference[0].georeference):
            reference = mask, name
        yield mask


def _gathered(masks: Iterator[Mask], count: int, kb: KnowledgeBase) -> tuple[Ints, list[Mask]]:
    """The labels of all in one small array, and the masks with views of that."""
    first = next(masks)
    limits.SERIES_PIXELS.check(count * first.labels.size, first.stored.path)
    dtype = np.int8 if len(kb.labels) <= _MOST_IN_A_BYTE else np.int16
    labels, kept = np.empty((count, *first.shape), dtype), []
    for plane, mask in zip(labels, chain([first], masks), strict=True):
        plane[:] = mask.labels
        kept.append(replace(mask, labels=plane))
    return labels, _with_one_legend(kept)


def _with_one_legend(masks: list[Mask]) -> list[Mask]:
    """An empty frame does not show whether its fellows are 0 and 1, or 0 and 255."""
    legends = dict.fromkeys(each.legend for each in masks)
    forms = {(each.stored.channels.shape[-1], each.stored.palette is None) for each in masks}
    for legend in legends if len(legends) > 1 and len(forms) == 1 else ():
        if all(each.reads_alike(legend) for each in masks):
            return [replace(each, legend=legend) for each in masks]
    return masks
