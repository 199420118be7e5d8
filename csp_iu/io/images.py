"""Images, from one file or from a file a band."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from csp_iu.errors import InputError
from csp_iu.io.paths import holds_annotations, holds_polygons, reading, source_path
from csp_iu.io.pixels.alignment import (
    FLAT,
    Footprint,
    OnGrid,
    pixels_under,
    require_same_grid,
    require_same_ground,
)
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.pixels.stored import Stored, distinct_values, note_left_out
from csp_iu.io.tables import folded
from csp_iu.io.volumes.reading import read_pixels_or_voxels
from csp_iu.scene.raster import COLOURS, Raster, Reading, valid_in_all
from csp_iu.scene.region_features import RESERVED

_BAND_NAME = re.compile(r"(?!(band|layer)_?\d+$)[a-z]\w*")
_MOST_CHANNELS = 4  # of a picture

_Partner = TypeVar("_Partner", bound=OnGrid)

_log = logging.getLogger(__name__)


def read_image(source: PixelSource, grid: OnGrid | None = None) -> Raster:
    """An image as a viewer shows it. Naming its bands gives the values that it stores.

    `grid` is a partner's, which may show it to be a volume, or say how that lies.
    """
    stored = read_pixels_or_voxels(source, _could_be_picture, grid)
    raster = _raster_of(stored)
    if stored.as_plane is not None:
        other = Reading(stored.as_plane.pixels.shape[-1], partial(_raster_of, stored.as_plane))
    elif stored.as_volume is not None and grid is None:
        other = Reading(1, partial(_volume_of, stored.as_volume))
    else:
        return raster
    return replace(raster, otherwise=other)


def read_image_with(
    image: PixelSource,
    partner: PixelSource,
    read_partner: Callable[[OnGrid | None], _Partner],
    finish: Callable[[Raster], Raster],
) -> tuple[Raster, _Partner]:
    """An image and its mask or segments. Whichever says more of their grid is read first.

    `finish` names the image's bands, or adds to them.
    """
    path, hint = source_path(partner), None
    if path is not None and (holds_annotations(path) or holds_polygons(path)):
        raster = read_image(image, FLAT)
    elif path is None:
        shape = partner.shape if isinstance(partner, np.ndarray) else ()
        if len(shape) == 2 or (len(shape) == 3 and shape[2] > _MOST_CHANNELS and shape[0] > 1):
            hint = Footprint(shape)
        raster = read_image(image, hint)
    else:
        given = read_partner(None)
        raster = read_image(image, given)
        if raster.placement is None or (given.placement and given.placement.is_oriented):
            return finish(raster), given
    raster = finish(raster)
    return raster, read_partner(raster)


def _could_be_picture(array: NDArray[Any]) -> bool:
    """A cube of many bands and a volume look alike, so only a user's word makes it a volume."""
    return True


def _volume_of(read: Callable[[], Stored]) -> Raster:
    return _raster_of(read())


def _raster_of(stored: Stored) -> Raster:
    with reading(stored.path):
        shown, bands = _as_shown(stored), _as_bands(stored)
        raster = bands if shown is None else replace(shown, as_bands=bands)
        if (names := _described_bands(stored)) is not None:
            raster = raster.named(names)
    may_be_data = stored.has_alpha and raster.as_bands is not None
    why = "transparent, unless `bands` names the alpha" if may_be_data else "nodata"
    note_left_out(stored.path, raster.valid, why)
    return raster


def add_layers(image: Raster, sources: Mapping[str, PixelSource]) -> Raster:
    """The image with further named bands, such as height, from single-band files on its ground."""
    if not sources:
        return image
    layers = {name: _read_band(name, source, image) for name, source in sources.items()}
    if image.otherwise and all(len(each.shape) != len(image.shape) for each in layers.values()):
        image = image.otherwise.read()
    return image.with_layers(_stacked(layers, sources, image, "the image"))


def read_bands(sources: Mapping[str, PixelSource]) -> Raster:
    """Stack single-band images under these names, on the grid of the finest."""
    if not sources:
        raise InputError("give at least one band")
    bands = {name: _read_band(name, source) for name, source in sources.items()}
    finest = max(bands, key=lambda name: (prod(bands[name].shape), bool(bands[name].georeference)))
    return _stacked(bands, sources, bands[finest], f"band '{finest}'")


def _read_band(name: str, source: PixelSource, grid: OnGrid | None = None) -> Raster:
    stored = read_pixels_or_voxels(source, lambda array: array.shape[2] <= _MOST_CHANNELS, grid)
    with reading(stored.path):
        band = _as_bands(_without_colours(stored))
        if (count := band.pixels.shape[-1]) != 1:
            raise InputError(f"band '{name}' must be one band, but this has {count}")
    note_left_out(stored.path, band.valid)
    return band


def _without_colours(stored: Stored) -> Stored:
    """A grey picture that was saved as RGB, or with a palette of greys, as its levels."""
    # In other formats a palette is only a way to show the values.
    may_be_compressed = stored.path is not None and stored.path.suffix.lower() in (".gif", ".png")
    if stored.placement is not None:
        return stored
    if (palette := stored.palette) is None or not may_be_compressed:
        return stored.without_copies()
    used = palette[distinct_values(stored.pixels[..., 0], stored.valid()), :3]
    are_levels = not np.ptp(used, axis=1).any() and len(np.unique(used)) == len(used)
    return stored.as_band(palette[:, 0][stored.channels]) if are_levels else stored


def _stacked(
    bands: Mapping[str, Raster], sources: Mapping[str, PixelSource], grid: Raster, grid_name: str
) -> Raster:
    """A pixel that any of the bands lacks is nodata."""
    fitted = [
        _resampled(band, grid, f"band '{name}'", grid_name, sources[name])
        for name, band in bands.items()
    ]
    return Raster(
        np.concatenate([band.pixels for band in fitted], axis=-1),
        valid_in_all(*(band.valid for band in fitted)),
        tuple(bands),
        grid.georeference or next(filter(None, (band.georeference for band in fitted)), None),
        grid.orientation,
        placement=grid.placement,
    )


def _resampled(
    band: Raster, grid: Raster, name: str, grid_name: str, source: PixelSource
) -> Raster:
    """The band's nearest pixels on this grid, so that no value is made up."""
    path = source_path(source)
    if band.placement or grid.placement:
        require_same_grid(grid, band, grid_name, name, path)
        return band
    (rows, columns), (height, width) = band.shape, grid.shape
    is_whole_multiple = rows * width == columns * height and not max(rows, height) % min(
        rows, height
    )
    are_placed = band.georeference is not None and grid.georeference is not None
    if band.shape == grid.shape or not (are_placed or is_whole_multiple):
        require_same_grid(grid, band, grid_name, name, path)
        return band
    require_same_ground(grid, band, grid_name, name, path)
    _log.info("%s: %s is resampled to the grid of %s.", path or "array", name, grid_name)
    rows_under, columns_under = pixels_under(grid, band)
    under = np.ix_(rows_under, columns_under)
    covered = valid_in_all(np.outer(rows_under >= 0, columns_under >= 0))
    note_left_out(path, covered, f"outside {name}")
    valid = valid_in_all(covered, None if band.valid is None else band.valid[under])
    return Raster(band.pixels[under], valid)


def _described_bands(stored: Stored) -> tuple[str, ...] | None:
    """A map's band descriptions as names, unless they say nothing or would hide features."""
    names = tuple(map(folded, stored.descriptions))
    are_usable = all(_BAND_NAME.fullmatch(name) and name not in RESERVED for name in names)
    is_picture = len(names) <= 1 or (len(names) == 3 and not set(names) & set(COLOURS))
    has_alpha = stored.has_alpha and (len(names) != 4 or names[-1] in ("alpha", "a", "mask"))
    if not are_usable or is_picture or has_alpha or names == COLOURS:
        return None
    return names if len(set(names)) == len(names) else None


def _as_shown(stored: Stored) -> Raster | None:
    """The picture that a viewer shows, if that is not simply the stored values."""
    if stored.palette is not None:
        pixels = stored.palette[:, :3][stored.pixels[..., 0]]
    elif stored.has_alpha or (stored.levels is not None and stored.scaling is None):
        pixels = stored.as_shown(stored.channels)
    else:
        return None
    return _placed(Raster.from_array(pixels, stored.valid()), stored)


def _as_bands(stored: Stored) -> Raster:
    """The stored values, with their scale and offset. Four channels may be four bands of data."""
    if stored.pixels.shape[-1] == 4:
        raster = Raster.from_array(_scaled(stored.pixels, stored), stored.has_data())
    else:
        raster = Raster.from_array(_scaled(stored.channels, stored), stored.valid())
    is_photo = stored.placement is None and stored.pixels.dtype == np.uint8
    if stored.pixels.shape[-1] == 4 and is_photo and not stored.has_alpha:
        raster = replace(raster, bands=None if stored.is_stack else (*COLOURS, "band4"))
    # A scan's intensities are measurements, and not colours.
    if stored.placement is not None and (stored.path is not None or raster.pixels.shape[-1] != 3):
        raster = replace(raster, bands=raster.band_names)
    return _placed(raster, stored)


def _placed(raster: Raster, stored: Stored) -> Raster:
    return replace(
        raster,
        georeference=stored.georeference,
        orientation=stored.orientation,
        is_stack=stored.is_stack,
        placement=stored.placement,
        descriptions=tuple(map(folded, stored.descriptions[: raster.pixels.shape[-1]])),
    )


def _scaled(pixels: NDArray[Any], stored: Stored) -> NDArray[Any]:
    if stored.scaling is None:
        return pixels.astype(np.uint8) if pixels.dtype == bool and stored.levels else pixels
    scales, offsets = np.transpose(stored.scaling[: pixels.shape[-1]])
    values = pixels.astype(np.promote_types(pixels.dtype, np.float32), copy=False)
    with np.errstate(over="ignore"):  # Nodata may be the largest float.
        values *= scales
        values += offsets
    return values
