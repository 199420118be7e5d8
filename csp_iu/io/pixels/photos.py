"""Everyday pictures: PNG, JPEG, WebP, BMP, GIF and Netpbm, upright as their EXIF says."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from csp_iu import limits
from csp_iu.assumptions import assumed
from csp_iu.errors import InputError
from csp_iu.io.pixels.maps import read_map
from csp_iu.io.pixels.sidecars import has_sidecars
from csp_iu.io.pixels.stored import UPRIGHT, Stored, check_size, full_palette

_PLAIN_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")
_DEPTHS_WITH_NO_MODE = ("L;2", "L;4", "LA;16B", "RGB;16B", "RGBA;16B")
# For each EXIF orientation: whether to swap rows and columns, and the axes to reverse after that.
_TURNS = {
    2: (False, (1,)),
    3: (False, (0, 1)),
    4: (False, (0,)),
    5: (True, ()),
    6: (True, (1,)),
    7: (True, (0, 1)),
    8: (True, (0,)),
}


def read_picture(path: Path, plugin: str) -> Stored:
    """Read a picture in the format of one of Pillow's plugins, such as `Jpeg`.

    GDAL reads one that sidecars make a map, or whose depth Pillow has no mode for.
    """
    # `Image.open` would apply Pillow's limit on pixels, which is far below ours.
    with resolve_name(f"PIL.{plugin}ImagePlugin:{plugin}ImageFile")(path) as picture:
        is_rescaled = plugin == "Png" and picture.tile[0].args in _DEPTHS_WITH_NO_MODE
        if not is_rescaled and (plugin == "Ppm" or not has_sidecars(path)):
            return from_picture(picture)
        _require_one_frame(picture)
        stored = read_map(path, picture.format)
        return stored if stored.georeference else upright(stored, _orientation(picture))


def from_picture(picture: Image.Image) -> Stored:
    limits.PIXELS.check(picture.width * picture.height)
    _require_one_frame(picture)
    picture.load()
    orientation = _orientation(picture)
    if picture.mode not in _PLAIN_MODES:
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    stored = Stored(np.atleast_3d(np.asarray(picture)), has_alpha=picture.mode in ("LA", "RGBA"))
    if picture.mode == "1":
        stored = replace(stored, levels=(0, 1))
    elif picture.mode == "P":
        if "transparency" in picture.info:
            picture = picture.copy()
            picture.apply_transparency()
        entries = np.frombuffer(bytes(picture.getpalette("RGBA") or ()), np.uint8).reshape(-1, 4)
        stored = replace(stored, palette=full_palette(entries, stored.pixels.dtype))
    elif (colour := picture.info.get("transparency")) is not None:
        gaps = (stored.pixels == colour).all(axis=2) * np.uint8(stored.pixels.shape[2])
        stored = replace(stored, nodata=colour, gaps=gaps)
    return upright(stored, orientation)


def read_netpbm(path: Path) -> Stored:
    """Pillow would stretch the values from the file's own maximum to 255."""
    from netpbmfile import NetpbmFile

    with NetpbmFile(path) as file:
        check_size(file.shape, file.dtype.itemsize)
        if file.frames > 1:
            raise InputError(f"this holds {file.frames} frames; save each as a file")
        levels = None if file.maxval in (255, 65535) else (0, file.maxval)
        return Stored(file.asarray().reshape(file.height, file.width, -1), levels=levels)


def upright(stored: Stored, orientation: int) -> Stored:
    """The pixels as a viewer shows them, unless the user has said to ignore EXIF."""
    if orientation not in _TURNS or assumed().exif == "ignore":
        return stored
    is_transposed, reversed_axes = _TURNS[orientation]

    def turned(array: NDArray[Any]) -> NDArray[Any]:
        return np.flip(array.swapaxes(0, 1) if is_transposed else array, reversed_axes)

    gaps = None if stored.gaps is None else turned(stored.gaps)
    return replace(stored, pixels=turned(stored.pixels), gaps=gaps, orientation=int(orientation))


def write_png(path: Path, stored: Stored) -> None:
    pixels = stored.pixels
    picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if stored.palette is not None:
        picture.putpalette(stored.palette[:, :3].tobytes())
        if not (stored.palette[:, 3] == 255).all():
            picture.info["transparency"] = stored.palette[:, 3].tobytes()
    elif stored.nodata is not None:
        colour = tuple(map(int, np.broadcast_to(stored.nodata, pixels.shape[2])))
        picture.info["transparency"] = colour if len(colour) > 1 else colour[0]
    picture.save(path, "PNG", compress_level=3)


def _orientation(picture: Image.Image) -> int:
    # The PNG plugin's own method decodes every pixel first.
    return int(Image.Image.getexif(picture).get(ExifTags.Base.Orientation) or UPRIGHT)


def _require_one_frame(picture: Image.Image) -> None:
    """A camera's JPEG (MPO) may carry a preview, which is no frame of the scene."""
    if picture.format != "MPO" and (count := getattr(picture, "n_frames", 1)) > 1:
        raise InputError(f"this holds {count} frames; save each as a file")
