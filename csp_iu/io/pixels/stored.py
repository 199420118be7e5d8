"""The numbers in a file of pixels, before they are given a meaning."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.arrays import Bools, Ints
from csp_iu.errors import InputError
from csp_iu.geodesy import Georeference
from csp_iu.language.label_tables import LegendEntry
from csp_iu.placement import Placement
from csp_iu.scene.raster import valid_in_all
from csp_iu.scene.runs import run_starts

UPRIGHT = 1  # The EXIF orientation of pixels that are stored as they are shown.

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Stored:
    """Pixels (H, W, C), or (D, H, W, C), with the values that their file stores, and its remarks.

    | field | meaning |
    | --- | --- |
    | palette | (entries, 4) RGBA |
    | levels | the values shown as black and as white, if not the ends of the dtype |
    | nodata | the value that the file declares, or a transparent colour |
    | gaps | (H, W): how many bands lack a value at each pixel |
    | scaling | each band's scale and offset, from stored values to physical ones |
    | descriptions | each band's name, or an empty one |
    | metadata | what else a map says, for writing it back |
    | orientation | the EXIF orientation that turned these pixels upright |
    | bare | a plain array, whose axes nothing names |
    | is_stack | the channels are pages, which may be bands, slices or dates |
    | placement | how a volume lies in its file, and that file's form |
    | structures | what a legend in the file calls each value |
    | class_names | the same for a map, in which they count only where labels state no value |
    | as_volume, as_plane | the other reading of three axes that may be slices or bands |
    """

    pixels: NDArray[Any]
    path: Path | None = None
    palette: NDArray[np.uint8] | None = None
    levels: tuple[int, int] | None = None
    has_alpha: bool = False
    nodata: float | tuple[int, ...] | None = None
    gaps: Ints | None = None
    scaling: tuple[tuple[float, float], ...] | None = None
    georeference: Georeference | None = None
    descriptions: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    orientation: int = UPRIGHT
    bare: bool = False
    is_stack: bool = False
    placement: Placement | None = None
    structures: tuple[LegendEntry, ...] = ()
    class_names: tuple[LegendEntry, ...] = ()
    as_volume: "Callable[[], Stored] | None" = None
    as_plane: "Stored | None" = None

    @property
    def is_placed(self) -> bool:
        """Whether a transform or control points say where the pixels lie."""
        return self.georeference is not None or bool(self.metadata.get("options"))

    @property
    def channels(self) -> NDArray[Any]:
        """The pixels without their alpha."""
        return self.pixels[..., :-1] if self.has_alpha else self.pixels

    def has_data(self, *, in_any_band: bool = False) -> Bools | None:
        """False where the file declares nodata, other than by transparency."""
        if self.gaps is None:
            return None
        # Where nodata is also an ordinary value, such as a colour's 0, one band proves nothing.
        is_fraction = isinstance(self.nodata, float) and 0 <= self.nodata <= 1
        is_ordinary = self.pixels.dtype == np.uint8 or (
            is_fraction and self.pixels.dtype.kind == "f"
        )
        if in_any_band or is_ordinary:
            return valid_in_all(self.gaps < self.channels.shape[-1])
        return valid_in_all(self.gaps == 0)

    def valid(self) -> Bools | None:
        """False at nodata, NaN and fully transparent pixels. None when there are none."""
        masks = [self.has_data()]
        if self.has_alpha:
            masks.append(self.pixels[..., -1] > 0)
        if self.palette is not None and not self.palette[:, 3].all():
            masks.append((self.palette[:, 3] > 0)[self.pixels[..., 0]])
        if self.pixels.dtype.kind == "f":
            masks.append(~np.isnan(self.pixels).any(axis=-1))
        return valid_in_all(*masks)

    def without_copies(self) -> "Stored":
        """One channel in place of three that are equal, as when a grey picture is saved as RGB."""
        channels = self.channels
        if channels.shape[-1] != 3 or (channels[..., 1:] != channels[..., :1]).any():
            return self
        return self.as_band(channels[..., :1])

    def as_band(self, pixels: NDArray[Any]) -> "Stored":
        """Other pixels (..., 1) in place of these, with the same ones left out."""
        gaps = None if (valid := self.valid()) is None else (~valid).view(np.uint8)
        nodata = None if isinstance(self.nodata, tuple) else self.nodata
        place, orientation = self.georeference, self.orientation
        band = Stored(pixels, self.path, nodata=nodata, gaps=gaps, placement=self.placement)
        return replace(band, georeference=place, orientation=orientation)

    def as_shown(self, values: NDArray[Any]) -> NDArray[Any]:
        """Some of these pixels' values, from 0 for black to the dtype's top for white."""
        if self.levels is None:
            return values
        black, white = self.levels
        dtype = np.uint8 if max(self.levels) <= 255 else np.uint16
        shares = np.clip((values.astype(np.float32) - black) / (white - black), 0, 1)
        return np.asarray(np.rint(shares * np.iinfo(dtype).max), dtype)

    def codes(self, what: str) -> NDArray[Any]:
        """One number a pixel, (H, W): its value, or for RGB its colour as 0xRRGGBB."""
        channels = self.channels
        if channels.shape[-1] == 1:
            return channels[..., 0]
        if self.is_stack:
            problem = f"this is a stack of {channels.shape[-1]} pages, but {what} must be one page"
            raise InputError(f"{problem}; save each as a file", self.path)
        is_rgb = channels.shape[-1] == 3 and channels.dtype.kind in "iu"
        if is_rgb and channels.min() >= 0 and channels.max() <= 255:
            return colour_codes(channels)
        raise InputError(
            f"{what} must have one channel, or be 8-bit RGB, but this is {channels.dtype} "
            f"of shape {channels.shape}",
            self.path,
        )


def note_left_out(path: Path | None, valid: Bools | None, why: str = "nodata") -> None:
    """Say how many of a file's pixels are not used."""
    if path is not None and valid is not None and (count := np.count_nonzero(~valid)):
        counts = f"{count:,} of {valid.size:,}"
        _log.info("%s: %s pixels are left out as %s.", path, counts, why)


def check_size(shape: tuple[int, ...], item_bytes: int) -> None:
    """Refuse an array from what its header says, whichever axis holds its bands."""
    limits.PIXELS.check(prod(sorted(shape)[-2:]))
    limits.PIXEL_BYTES.check(prod(shape) * item_bytes)


def levels_of(bits: int, *, white_is_zero: bool = False) -> tuple[int, int] | None:
    """`Stored.levels` for unsigned samples of this depth."""
    top = 2**bits - 1
    if bits > 16 or (bits in (8, 16) and not white_is_zero):
        return None
    return (top, 0) if white_is_zero else (0, top)


def full_palette(entries: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[np.uint8]:
    """RGB or RGBA entries as RGBA, followed by opaque black for the rest of the dtype's values."""
    size = 256 if dtype.itemsize == 1 else 65536
    palette = np.full((size, 4), (0, 0, 0, 255), np.uint8)
    palette[: len(entries), : entries.shape[1]] = entries[:size]
    return palette


def colour_codes(colours: NDArray[Any]) -> NDArray[np.int32]:
    """Colours (..., 3 or 4) as 0xRRGGBB."""
    red, green, blue = (colours[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue


def distinct_values(codes: NDArray[Any], valid: Bools | None) -> NDArray[Any]:
    """The values of the valid pixels, in order. Only the first of each run needs sorting."""
    firsts = run_starts(codes.reshape(1, -1, 1), valid)[:-1]
    return np.unique(codes.flat[firsts if valid is None else firsts[valid.flat[firsts]]])


def first_pixel(where: Bools, placement: Placement | None = None) -> tuple[tuple[int, ...], str]:
    """The first pixel that is True, as an index and in words."""
    index = tuple(map(int, np.unravel_index(where.argmax(), where.shape)))
    point = placement.points(np.array([index]), where.shape)[0] if placement else index[::-1]
    noun = "pixel" if len(index) == 2 else "voxel"
    return index, f"{noun} " + ", ".join(map("{}={}".format, "xyz", point))
