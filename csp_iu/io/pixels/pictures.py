"""The formats that Pillow reads and writes: PNG, JPEG, WebP, BMP, GIF and others."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.io.pixels.stored import Stored

# Named, because some of Pillow's other formats are decoded by running a program.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000")
_PLAIN_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")
_LOW_BYTES = {"RGB;16B": "RGB;16L", "RGBA;16B": "RGBA;16L"}


def read_picture(path: Path) -> Stored:
    with _opened(path) as picture:
        layout = picture.tile[0].args if picture.format == "PNG" else None
        stored = replace(from_picture(picture), path=path)
    if layout not in _LOW_BYTES:
        return stored
    # Pillow keeps the high byte of 16-bit colour. Swapping the byte order yields the other.
    with _opened(path) as picture:
        picture.tile = [tile._replace(args=_LOW_BYTES[str(layout)]) for tile in picture.tile]
        low_bytes = from_picture(picture).pixels
    return replace(stored, pixels=stored.pixels.astype(np.uint16) << 8 | low_bytes)


def from_picture(picture: Image.Image) -> Stored:
    """The pixels of an open picture, turned upright as its EXIF orientation says."""
    limits.PIXELS.check(picture.width * picture.height)
    picture = ImageOps.exif_transpose(picture)
    if picture.mode not in _PLAIN_MODES:
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    pixels = np.atleast_3d(np.asarray(picture))
    if picture.mode != "P":
        has_alpha = picture.mode in ("LA", "RGBA")
        return Stored(pixels, has_alpha=has_alpha, nodata=picture.info.get("transparency"))
    picture.apply_transparency()
    entries = np.array(picture.getpalette("RGBA") or (), np.uint8).reshape(-1, 4)
    palette = np.full((256, 4), (0, 0, 0, 255), np.uint8)
    palette[: len(entries)] = entries
    return Stored(pixels, palette=palette)


def write_png(path: Path, stored: Stored) -> None:
    pixels = stored.pixels
    picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if stored.palette is not None:
        picture.putpalette(stored.palette[:, :3].tobytes())
        if not (stored.palette[:, 3] == 255).all():
            picture.info["transparency"] = stored.palette[:, 3].tobytes()
    elif stored.nodata is not None:
        picture.info["transparency"] = stored.nodata
    picture.save(path, "PNG", compress_level=3)


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    """Open a picture under our limit on pixels, in place of Pillow's far lower one."""
    pillows_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        # Given a name, Pillow maps the file into memory, and scrambles a rotated TIFF.
        with path.open("rb") as file, Image.open(file, formats=_FORMATS) as picture:
            yield picture
    except UnidentifiedImageError:
        raise InputError(
            "not an image, or not in a format that can be read; use PNG, JPEG, TIFF or .npy"
        ) from None
    finally:
        Image.MAX_IMAGE_PIXELS = pillows_limit
