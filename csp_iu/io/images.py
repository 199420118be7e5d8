"""Images, from one file or from a file a band."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from csp_iu.errors import InputError
from csp_iu.io.paths import reading, source_path
from csp_iu.io.pixels.formats import PixelSource, read_stored
from csp_iu.io.pixels.grids import require_same_grid
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.tables.headers import folded
from csp_iu.scene.features import FEATURES
from csp_iu.scene.raster import COLOURS, Raster, valid_in_all

_SMALLEST_PICTURE = 16
_BAND_NAME = re.compile(r"(?!(band|layer)_?\d+$)[a-z]\w*")


def read_image(source: PixelSource) -> Raster:
    """Read an image upright and in its own dtype. Transparent pixels are nodata."""
    stored = read_stored(source)
    stored.require_georeference()
    with reading(stored.path):
        raster = replace(_as_raster(stored), georeference=stored.georeference)
        return raster.named(_described_bands(stored))


def add_layers(image: Raster, sources: Mapping[str, PixelSource]) -> Raster:
    """The image with further named bands, such as height, from single-band files on its grid."""
    layers = read_bands(sources)
    name, source = next(iter(sources.items()))
    require_same_grid(image, layers, other_name=f"band '{name}'", file=source_path(source))
    return image.with_layers(layers)


def read_bands(sources: Mapping[str, PixelSource]) -> Raster:
    """Stack single-band images under these names. A pixel that any of them lacks is nodata."""
    if not sources:
        raise InputError("give at least one band")
    bands = {name: read_image(source) for name, source in sources.items()}
    first = next((name for name in bands if bands[name].georeference), next(iter(bands)))
    for name, band in bands.items():
        path = source_path(sources[name])
        if (count := band.pixels.shape[2]) != 1:
            raise InputError(f"band '{name}' must be one band, but this has {count}", path)
        require_same_grid(bands[first], band, f"band '{first}'", f"band '{name}'", path)
    return Raster(
        np.concatenate([band.pixels for band in bands.values()], axis=2),
        valid_in_all(*(band.valid for band in bands.values())),
        tuple(bands),
        bands[first].georeference,
    )


def _described_bands(stored: Stored) -> tuple[str, ...] | None:
    """A GeoTIFF's band descriptions as names, unless they say nothing or would hide features."""
    names = tuple(map(folded, stored.descriptions or ()))
    are_usable = all(_BAND_NAME.fullmatch(name) and name not in FEATURES for name in names)
    is_picture = len(names) == 1 or (len(names) == 3 and not set(names) & set(COLOURS))
    if not are_usable or is_picture or stored.has_alpha or names == COLOURS:
        return None
    return names if len(set(names)) == len(names) else None


def _as_raster(stored: Stored) -> Raster:
    pixels = stored.pixels
    if stored.bare and len(pixels) in (1, 3, 4) and min(pixels.shape[1:]) > _SMALLEST_PICTURE:
        raise InputError(
            f"an array of shape {pixels.shape} seems to have its bands first; "
            "put them last, with numpy.moveaxis(image, 0, -1)"
        )
    if stored.palette is not None:
        return Raster.from_array(stored.palette[:, :3][pixels[..., 0]], stored.valid())
    if pixels.shape[2] != 4 or pixels.dtype != np.uint8:
        return Raster.from_array(stored.channels, stored.valid())
    # The raster applies this alpha itself, since a knowledge base may name it as a band.
    raster = Raster.from_array(pixels, stored.has_data())
    return raster if stored.has_alpha else raster.named((*COLOURS, "band4"))
