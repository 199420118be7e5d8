"""Images, from one file or from a file a band."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.errors import InputError
from csp_iu.io.paths import reading, source_path
from csp_iu.io.pixels.alignment import pixels_under, require_same_grid, require_same_ground
from csp_iu.io.pixels.formats import PixelSource, read_stored
from csp_iu.io.pixels.plain_arrays import as_volume
from csp_iu.io.pixels.stored import Stored, distinct_values, note_left_out
from csp_iu.io.tables import folded
from csp_iu.scene.raster import COLOURS, Raster, valid_in_all
from csp_iu.scene.region_features import RESERVED

_BAND_NAME = re.compile(r"(?!(band|layer)_?\d+$)[a-z]\w*")
_BANDS_OF_A_VOLUME = (
    "for a volume, give Scene.from_image one array of (depth, height, width, bands), and name "
    "the bands under `bands`"
)

_log = logging.getLogger(__name__)


def read_image(source: PixelSource) -> Raster:
    """An image as a viewer shows it. Naming its bands gives the values that it stores."""
    stored = as_volume(source, lambda _: True) or read_stored(source)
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
    if len(image.shape) > 2:
        raise InputError(f"layers need an image of two dimensions; {_BANDS_OF_A_VOLUME}")
    layers = {name: _read_band(name, source) for name, source in sources.items()}
    return image.with_layers(_stacked(layers, sources, image, "the image"))


def read_bands(sources: Mapping[str, PixelSource]) -> Raster:
    """Stack single-band images under these names, on the grid of the finest."""
    if not sources:
        raise InputError("give at least one band")
    bands = {name: _read_band(name, source) for name, source in sources.items()}
    finest = max(bands, key=lambda name: (prod(bands[name].shape), bool(bands[name].georeference)))
    return _stacked(bands, sources, bands[finest], f"band '{finest}'")


def _read_band(name: str, source: PixelSource) -> Raster:
    stored = read_stored(source)
    with reading(stored.path):
        band = _as_bands(_without_colours(stored))
        if (count := band.pixels.shape[-1]) != 1:
            hint = f"; {_BANDS_OF_A_VOLUME}" if stored.bare or stored.is_stack else ""
            raise InputError(f"band '{name}' must be one band, but this has {count}{hint}")
    note_left_out(stored.path, band.valid)
    return band


def _without_colours(stored: Stored) -> Stored:
    """A grey picture that was saved as RGB, or with a palette of greys, as its levels."""
    # In other formats a palette is only a way to show the values.
    may_be_compressed = stored.path is not None and stored.path.suffix.lower() in (".gif", ".png")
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
    )


def _resampled(
    band: Raster, grid: Raster, name: str, grid_name: str, source: PixelSource
) -> Raster:
    """The band's nearest pixels on this grid, so that no value is made up."""
    path = source_path(source)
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
    if stored.pixels.shape[-1] == 4 and stored.pixels.dtype == np.uint8 and not stored.has_alpha:
        raster = replace(raster, bands=None if stored.is_stack else (*COLOURS, "band4"))
    if stored.placement is not None:  # A scan's intensities are measurements, and not colours.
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
