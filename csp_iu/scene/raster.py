"""An image's pixels, the names of its bands, and what red, green and blue mean in it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csp_iu import limits
from csp_iu.arrays import Bools
from csp_iu.errors import InputError
from csp_iu.geodesy import Georeference
from csp_iu.placement import Placement

COLOURS = ("red", "green", "blue")

_OVERSHOOT = 0.25  # Resampling, and reflectance, leave floats somewhat outside their range.
_DARKEST_PHOTO = 8  # Floats that stay below this are neither plainly 0..1 nor 0..255.
_STRETCH_PERCENTILES = (2, 98)
_STRETCH_SAMPLES = 100_000


class Reading(NamedTuple):
    """Another way to read three axes, as slices or as bands, and the bands that it would give."""

    bands: int
    read: "Callable[[], Raster]"


@dataclass(frozen=True, eq=False)
class Raster:
    """Pixels (..., B) in their own dtype, bands last. `valid` is False at nodata.

    `bands` is None until a file or a knowledge base names them. Where a picture is not its stored
    values, as with a palette or alpha, naming its bands gives `as_bands`. `orientation` is the EXIF
    one that turned it. `is_stack` marks pages, which only names make bands. `from_array` validates.
    """

    pixels: NDArray[Any]
    valid: Bools | None = None
    bands: tuple[str, ...] | None = None
    georeference: Georeference | None = None
    orientation: int = 1
    is_stack: bool = False
    descriptions: tuple[str, ...] = ()  # What its file calls each band, in lower case.
    placement: Placement | None = None
    as_bands: "Raster | None" = field(default=None, repr=False)
    otherwise: Reading | None = field(default=None, repr=False)  # if `bands` names so many
    # Naming an image's bands changes their scale, so an image and its layers are also kept apart.
    _parts: "tuple[Raster, Raster] | None" = field(default=None, repr=False)

    @classmethod
    def from_array(cls, array: ArrayLike, valid: ArrayLike | None = None) -> Self:
        """Wrap an (H, W) array, or one with its bands last. NaN and infinity are nodata."""
        pixels = _as_pixels(array)
        masks = [] if valid is None else [as_mask(valid, pixels.shape[:-1])]
        if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
            masks.append(finite.all(axis=-1))
        return cls(pixels, valid_in_all(*masks))

    def with_layers(self, layers: "Raster") -> "Raster":
        """This image, with its features as they were, followed by named bands on the same grid."""
        if taken := set(layers.band_names) & {*self.band_names, *self.colour_bands}:
            raise InputError(f"the image already has a band '{min(taken)}'; choose another name")
        own = self.pixels if self.scale == 1 else self.pixels * np.float32(self.scale)
        return Raster(
            np.concatenate([own, layers.pixels], axis=-1),
            valid_in_all(self.valid, layers.valid),
            (*self.band_names, *layers.band_names),
            self.georeference or layers.georeference,
            self.orientation,
            self.is_stack,
            placement=self.placement,
            _parts=(self, layers),
        )

    def placed(self, georeference: Georeference) -> "Raster":
        parts = self._parts and (self._parts[0].placed(georeference), self._parts[1])
        as_bands = self.as_bands and self.as_bands.placed(georeference)
        return replace(self, georeference=georeference, as_bands=as_bands, _parts=parts)

    def named(self, bands: Sequence[str] | None) -> "Raster":
        """Apply a knowledge base's `bands`. With none, the raster stays as it is."""
        if bands and self._parts is not None:
            image, layers = self._parts
            own = [name for name in bands if name not in layers.band_names]
            return image.named(own).with_layers(layers)
        if bands and self.otherwise is not None and len(bands) == self.otherwise.bands:
            return self.otherwise.read().named(bands)
        if not bands and self.is_stack:
            raise InputError(
                "the image is a stack of pages; save each as a file or, if they are the bands of "
                "one image, name them under `bands` in the knowledge base"
            )
        if not bands or tuple(bands) == self.bands:
            return self
        count = self.pixels.shape[-1]
        if self.as_bands is not None and len(bands) == self.as_bands.pixels.shape[-1]:
            return self.as_bands.named(bands)
        if len(bands) != count:
            remedy = "give one name for each band, in order"
            if len(bands) in self.shape:
                remedy = "if its axes are in another order, save it as .npy with its bands last"
            raise InputError(
                f"the image has {count} band(s), but `bands` names {len(bands)}; {remedy}"
            )
        pixels, order = self.pixels, self._places_of(bands)
        if order != sorted(order):
            pixels = pixels.take(order, axis=-1)
        return replace(self, pixels=pixels, bands=tuple(bands), is_stack=False, descriptions=())

    def _places_of(self, bands: Sequence[str]) -> list[int]:
        """Where each band is: by name if the file has the same names, and otherwise in order."""
        wanted = [name.casefold() for name in bands]
        own = [name.casefold() for name in self.descriptions or self.bands or ()]
        if sorted(own) == sorted(set(wanted)):
            return list(map(own.index, wanted))
        words = [re.findall(r"[^\W_]+", name) for name in self.descriptions]
        for place, name in enumerate(wanted if words else ()):
            if name not in words[place] and sum(name in each for each in words) == 1:
                raise InputError(
                    f"the image calls its bands {', '.join(self.descriptions)}, but `bands` has "
                    f"'{name}' in another place; list them in the image's order"
                )
        return list(range(len(bands)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[:-1]

    @property
    def band_names(self) -> tuple[str, ...]:
        """`bands`, or else the default names."""
        count = self.pixels.shape[-1]
        numbered = tuple(f"band{number + 1}" for number in range(count))
        return self.bands or {1: ("grey",), 3: COLOURS}.get(count, numbered)

    @property
    def colour_bands(self) -> dict[str, int]:
        """The band behind each of red, green and blue that exists. Grey serves as all three."""
        names = self.band_names
        if (self._parts[0].band_names if self._parts else names) in (("grey",), ("gray",)):
            return dict.fromkeys(COLOURS, 0)
        return {colour: names.index(colour) for colour in COLOURS if colour in names}

    @cached_property
    def scale(self) -> float:
        """The factor from stored values to features: to 0..255 for a photo, else 1."""
        dtype = self.pixels.dtype
        if self.bands is not None or not self.colour_bands or dtype == np.uint8:
            return 1.0
        if dtype == np.uint16:
            return 1 / 257
        values = self.pixels if self.valid is None else self.pixels[self.valid]
        if (white := _white(values)) is None:
            raise InputError(
                f"the colours of a {dtype} image must lie from 0 to "
                f"{'1, or to ' * (dtype.kind == 'f')}255, but these run from {values.min():g} to "
                f"{values.max():g}; name its `bands` in the knowledge base to use them as they are"
            )
        return 255 / white

    def display(self, step: int = 1) -> NDArray[np.uint8]:
        """An (H, W, 3) picture of every `step`-th row and column, black at nodata.

        A photo's colours stay as they are, and others share one stretch, which keeps their
        hues. Bands that are not colours have unrelated ranges, so each gets its own.
        """
        colours, count = self.colour_bands, self.pixels.shape[-1]
        is_colour = len(colours) == 3
        # The middle of each third, since a sensor's first and last bands are its noisiest.
        chosen = list(colours.values()) if is_colour else [count * 5 // 6, count // 2, count // 6]
        picture = self.pixels[::step, ::step]
        valid = None if self.valid is None else self.valid[::step, ::step]
        if chosen != [0, 1, 2] or count != 3:
            picture = picture[..., chosen]
        if not is_colour:
            picture = np.dstack([_stretched(picture[..., band], valid) for band in range(3)])
        elif picture.dtype != np.uint8:
            picture = _stretched(picture, valid, self.bands is None and picture.dtype.kind == "f")
        return picture if valid is None else picture * valid[..., None]


def _white(values: NDArray[Any]) -> int | None:
    """1 or 255, whichever these colours run up to, or None if they fit neither."""
    low, high = (float(values.min()), float(values.max())) if values.size else (0, 0)
    if values.dtype.kind != "f":
        return 255 if 0 <= low <= high <= 255 else None
    if 1 + _OVERSHOOT < high < _DARKEST_PHOTO and (values != np.rint(values)).any():
        return None
    fitting = (
        white for white in (1, 255) if -_OVERSHOOT <= low / white <= high / white <= 1 + _OVERSHOOT
    )
    return next(fitting, None) if high >= 2 or low >= -_OVERSHOOT else None


def _stretched(
    values: NDArray[Any], valid: Bools | None, may_be_photo: bool = False
) -> NDArray[np.uint8]:
    sample = values.reshape(-1, *values.shape[2:]) if valid is None else values[valid]
    if not sample.size:
        return np.zeros(values.shape, np.uint8)
    white = _white(sample) if may_be_photo else None
    sample = sample[:: 1 + len(sample) // _STRETCH_SAMPLES]
    low, high = (0, white) if white else np.percentile(sample, _STRETCH_PERCENTILES)
    if low == high:
        low, high = float(sample.min()), float(sample.max())
    levels = (np.clip(values, low, high, dtype=np.float64) - low) * (255 / (high - low or 1))
    return np.asarray(np.nan_to_num(levels, copy=False).round(), np.uint8)


def as_mask(valid: ArrayLike, shape: tuple[int, ...]) -> Bools:
    """Check that a mask of valid pixels fits an image of this shape."""
    mask = np.asarray(valid, dtype=bool)
    if mask.shape != shape:
        raise InputError(f"the mask of valid pixels has shape {mask.shape}; the image has {shape}")
    return mask


def valid_in_all(*masks: Bools | None) -> Bools | None:
    """The pixels that every mask allows. None, given or returned, allows all."""
    valid = None
    for mask in masks:
        if mask is not None:
            valid = mask if valid is None else valid & mask
    return None if valid is None or valid.all() else valid


def _as_pixels(array: ArrayLike) -> NDArray[Any]:
    try:
        pixels = np.asarray(array)
    except ValueError:
        raise InputError("an image must be an array with rows of equal length") from None
    if pixels.dtype.kind not in "buif":
        raise InputError(f"an image must hold real numbers, not {pixels.dtype}")
    if pixels.ndim < 2 or not pixels.size:
        raise InputError(
            "an image must have shape (height, width) or (height, width, bands), and at least "
            f"one pixel, but this has shape {pixels.shape}"
        )
    pixels = np.atleast_3d(pixels)
    limits.PIXELS.check(pixels[..., 0].size)
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    # Kernels take neither half floats nor foreign byte orders.
    dtype = np.float32 if pixels.dtype.char == "e" else pixels.dtype.newbyteorder("=")
    return np.ascontiguousarray(pixels, dtype)
