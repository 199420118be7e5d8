"""The numbers in a picture file, before they are given a meaning."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.arrays import Bools
from csp_iu.errors import InputError, MissingExtraError
from csp_iu.scene.raster import Georeference, valid_in_all


@dataclass(frozen=True, eq=False)
class Stored:
    """Pixels (H, W, C), upright and in their own dtype, with what the file says about them.

    `palette` is (entries, 4) RGBA. `nodata` holds for every channel, or gives one value for each.
    `covered` is a GeoTIFF's internal mask. `bare` marks a plain array, whose axes nothing names.
    `georeference_unread` marks a GeoTIFF that was read without the geo extra. `descriptions`
    are a GeoTIFF's, if every band has one.
    """

    pixels: NDArray[Any]
    path: Path | None = None
    palette: NDArray[np.uint8] | None = None
    has_alpha: bool = False
    nodata: float | tuple[int, ...] | None = None
    covered: Bools | None = None
    georeference: Georeference | None = None
    georeference_unread: bool = False
    bare: bool = False
    descriptions: tuple[str, ...] | None = None

    @property
    def channels(self) -> NDArray[Any]:
        """The pixels without their alpha."""
        return self.pixels[..., :-1] if self.has_alpha else self.pixels

    def has_data(self) -> Bools | None:
        """False where the file declares nodata, other than by transparency."""
        if self.nodata is None:
            return valid_in_all(self.covered)
        lacking = self.channels == self.nodata
        # Where nodata is also an ordinary value, such as a colour's 0, one channel proves nothing.
        is_ordinary = (
            isinstance(self.nodata, tuple)
            or self.pixels.dtype == np.uint8
            or (self.pixels.dtype.kind == "f" and 0 <= self.nodata <= 1)
        )
        missing = lacking.all(axis=2) if is_ordinary else lacking.any(axis=2)
        return valid_in_all(self.covered, ~missing)

    def valid(self) -> Bools | None:
        """False at nodata, NaN and fully transparent pixels. None when there are none."""
        masks = [self.has_data()]
        if self.has_alpha:
            masks.append(self.pixels[..., -1] > 0)
        if self.palette is not None and not self.palette[:, 3].all():
            masks.append((self.palette[:, 3] > 0)[self.pixels[..., 0]])
        if self.pixels.dtype.kind == "f":
            masks.append(~np.isnan(self.pixels).any(axis=2))
        return valid_in_all(*masks)

    def require_georeference(self) -> None:
        """Refuse to go on where the result would lose its place on the ground."""
        if self.georeference_unread:
            raise MissingExtraError(f"{self.path}: keeping a GeoTIFF's georeference", "geo")

    def codes(self, what: str) -> NDArray[Any]:
        """One number a pixel, (H, W): its value, or for RGB its colour as 0xRRGGBB."""
        channels = self.channels
        if channels.shape[2] == 1:
            return channels[..., 0]
        is_rgb = channels.shape[2] == 3 and channels.dtype.kind in "iu"
        if not is_rgb or channels.min() < 0 or channels.max() > 255:
            raise InputError(
                f"{what} must have one channel, or be 8-bit RGB, but this is {channels.dtype} "
                f"of shape {channels.shape}",
                self.path,
            )
        return colour_codes(channels)


def check_size(shape: tuple[int, ...], item_bytes: int) -> None:
    """Refuse an array from what its header says, whichever axis holds its bands."""
    limits.PIXELS.check(prod(sorted(shape)[-2:]))
    limits.PIXEL_BYTES.check(prod(shape) * item_bytes)


def colour_codes(colours: NDArray[Any]) -> NDArray[np.int32]:
    """Colours (..., 3 or 4) as 0xRRGGBB."""
    red, green, blue = (colours[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue


def first_pixel(where: Bools) -> tuple[tuple[int, int], str]:
    """The first pixel that is True, as an index and in words."""
    row, column = divmod(int(where.argmax()), where.shape[1])
    return (row, column), f"pixel x={column}, y={row}"
