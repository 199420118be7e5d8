"""Scores for each date of a series."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.errors import InputError
from csp_iu.io.paths import reading, stem_of
from csp_iu.io.pixels.alignment import Footprint, require_same_ground
from csp_iu.io.pixels.formats import PixelSource, plain_array, read_stored
from csp_iu.io.pixels.maps import are_nodata
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.scores import pixel_probabilities, read_pixel_scores
from csp_iu.io.series.dates import OrderError, stated_dates
from csp_iu.io.series.files import SeriesFiles
from csp_iu.io.series.reading import Series
from csp_iu.language.knowledge import KnowledgeBase


def read_series_scores(files: SeriesFiles, series: Series, kb: KnowledgeBase) -> list[NDArray[Any]]:
    """(rows, columns, labels) for each date. What names no dates goes as the maps are stored."""
    whole, path = files.sources[0], files.paths[0]
    if series.files.was_reordered and not all(files.paths):
        raise InputError(
            "arrays of scores name no dates, so list both them and the maps earliest first"
        )
    with reading(None if files.dates else path):
        if files.dates:
            sources = _paired(files, series)
        elif (array := plain_array(whole)) is not None:
            sources = _slices(array, series)
        else:
            return list(_of_bands(read_stored(whole), series, kb))
        pairs = zip(sources, series.masks, strict=True)
        return [read_pixel_scores(source, kb, mask) for source, mask in pairs]


def _paired(files: SeriesFiles, series: Series) -> list[PixelSource]:
    """By stem, or else by date, or where either side names no dates, in order."""
    by_stem = dict(zip(map(_plain_stem, files.paths), files.sources, strict=True))
    stems = list(map(_plain_stem, series.files.paths))
    if len(set(stems) & by_stem.keys() - {None}) == len(series.dates):
        return [by_stem[stem] for stem in stems]
    if not (series.dates[0].key and files.dates[0].key):
        _require_count(len(files.sources), series, files.name)
        return [files.sources[band] for band in series.bands]
    by_date = {date.key: source for date, source in zip(files.dates, files.sources, strict=True)}
    for date in series.dates:
        if date.key not in by_date:
            raise InputError(f"no file of scores has the date {date.name}", files.name)
    return [by_date[date.key] for date in series.dates]


def _plain_stem(path: Path | None) -> str | None:
    return None if path is None else stem_of(path).casefold().removesuffix(".labels")


def _slices(array: NDArray[Any], series: Series) -> list[PixelSource]:
    if array.ndim not in (3, 4):
        raise InputError(
            "the scores of a series have the shape (dates, rows, columns, labels), but these "
            f"have {array.shape}"
        )
    _require_count(len(array), series, None)
    return [array[band] for band in series.bands]


def _require_count(count: int, series: Series, name: str | None) -> None:
    if count != len(series.dates):
        problem = f"the scores are for {count:,} dates, but the series has {len(series.dates):,}"
        raise InputError(problem, name)


def _of_bands(stored: Stored, series: Series, kb: KnowledgeBase) -> Iterator[NDArray[Any]]:
    if stored.placement is not None:
        raise InputError("these scores are of a volume, and the dates of a series are flat")
    for mask, (bands, names) in zip(series.masks, _bands_by_date(stored, series), strict=True):
        pixels = stored.pixels[..., bands]
        own = replace(
            stored,
            pixels=pixels,
            has_alpha=False,
            gaps=_gaps(stored, pixels),
            scaling=stored.scaling and tuple(stored.scaling[band] for band in bands),
            descriptions=names,
        )
        values = pixel_probabilities(own, kb, mask, str(stored.path))
        place = Footprint(values.shape[:2], stored.georeference, stored.orientation)
        require_same_ground(mask, place, "the maps", "the scores")
        yield values


def _gaps(stored: Stored, pixels: NDArray[Any]) -> NDArray[Any] | None:
    """`Stored.gaps` for some of its bands."""
    if stored.gaps is None:
        return None
    lacks_all = stored.gaps == stored.pixels.shape[-1]
    return np.asarray((are_nodata(pixels, stored.nodata) | lacks_all[..., None]).sum(axis=-1))


def _bands_by_date(
    stored: Stored, series: Series
) -> Iterator[tuple[Sequence[int], tuple[str, ...]]]:
    """Each date's bands, and their descriptions without the date."""
    descriptions, count = stored.descriptions, stored.pixels.shape[-1]
    try:
        dates = stated_dates(descriptions) if descriptions and series.dates[0].key else None
    except OrderError:
        dates = None
    if dates is not None:
        for date in series.dates:
            if not (bands := [at for at, own in enumerate(dates) if own.key == date.key]):
                raise InputError(f"no band of the scores has the date {date.name}")
            names = (descriptions[at].replace(dates[at].name, "").strip("-_. ") for at in bands)
            yield bands, tuple(names)
        return
    each, left = divmod(count, len(series.dates))
    if left:
        raise InputError(
            f"the scores have {count:,} bands, which {len(series.dates):,} dates cannot share; "
            "give a band for each label at each date, date by date, or a file for each date"
        )
    for start in (band * each for band in series.bands):
        yield range(start, start + each), descriptions[start : start + each]
