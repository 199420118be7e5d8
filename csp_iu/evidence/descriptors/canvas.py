"""An image and its regions at the size, and in the colour space, that descriptors work in.

A photo may also have the features of a pretrained backbone, which needs the `neural` extra.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints, Singles
from csp_iu.errors import InputError, MissingExtraError
from csp_iu.evidence.gathering import nearest_pixels
from csp_iu.scene import Raster, RegionGraph

# Resampling changes texture, so an image this near to the working size stays as it is.
_SIZE_TOLERANCE = 1.25

_PIXELS_A_TOKEN = 11  # Fewer than a patch has: the picture is enlarged, for a finer grid.
_MOST_TOKENS = 1_400  # Attention takes time in the square of this.
_TRAINING_WEIGHTS = {"embeddings.mask_token"}  # Features do not depend on these.
_IMAGENET_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_IMAGENET_SPREAD = np.array([58.395, 57.12, 57.375], np.float32)


@dataclass(frozen=True, eq=False)
class Sites:
    """Regions on the working grid. `centres` (n, 2) are y and x, from 0 to 1."""

    region_map: Ints
    centres: Floats

    @classmethod
    def of(cls, graph: RegionGraph) -> Self:
        return cls(graph.region_map, np.column_stack([graph.feature("y"), graph.feature("x")]))

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def shape(self) -> tuple[int, int]:
        return self.region_map.shape[0], self.region_map.shape[1]

    @cached_property
    def members(self) -> NDArray[np.int32]:
        """(3, k): each pixel's region, row and column. A region with none borrows its centre."""
        inside = self.region_map >= 0
        owners = self.region_map[inside]
        lost = np.flatnonzero(np.bincount(owners, minlength=len(self)) == 0)
        borrowed = [lost, *(self.centres[lost] * self.shape).astype(np.int32).T]
        own = [owners, *(axis[inside] for axis in np.indices(self.shape, np.int32))]
        return np.concatenate([own, borrowed], axis=1, dtype=np.int32)

    @cached_property
    def area(self) -> Singles:
        return np.bincount(self.members[0], minlength=len(self)).astype(np.float32)

    def resampled(self, shape: tuple[int, int]) -> "Sites":
        rows, columns = nearest_pixels(self.shape, shape)
        return Sites(self.region_map[rows].take(columns, axis=1), self.centres)

    def mirrored(self) -> "Sites":
        return Sites(self.region_map[:, ::-1].copy(), self.centres * (1, -1) + (0, 1))

    def transposed(self) -> "Sites":
        return Sites(self.region_map.T.copy(), self.centres[:, ::-1].copy())


@dataclass(frozen=True, eq=False)
class Canvas:
    """`channels` (h, w, 3 or more) is CIELAB, or the bands' principal components on its scale."""

    sites: Sites
    channels: Singles
    band_means: Singles | None = None  # (n, B), of an image that is no photo
    tokens: Singles | None = None  # (rows, columns, C), from a backbone

    def mirrored(self) -> "Canvas":
        return self._moved(self.sites.mirrored(), lambda grid: grid[:, ::-1])

    def transposed(self) -> "Canvas":
        return self._moved(self.sites.transposed(), lambda grid: grid.swapaxes(0, 1))

    def _moved(self, sites: Sites, move: Callable[[Singles], Singles]) -> "Canvas":
        tokens = None if self.tokens is None else move(self.tokens).copy()
        return replace(self, sites=sites, channels=move(self.channels).copy(), tokens=tokens)


def is_photo(raster: Raster) -> bool:
    """Whether the bands are red, green and blue, or grey, with a known white."""
    has_colours = len(raster.colour_bands) == 3 and raster.pixels.shape[2] <= 3
    return has_colours and (raster.bands is None or raster.pixels.dtype == np.uint8)


def working_shape(shape: tuple[int, ...], side: int | None) -> tuple[int, int]:
    """The shape whose longer side is about `side`."""
    if side is None or 1 / _SIZE_TOLERANCE <= side / max(shape) <= _SIZE_TOLERANCE:
        return shape[0], shape[1]
    height, width = (max(1, round(size * side / max(shape))) for size in shape)
    return height, width


def photo_pixels(raster: Raster, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """(h, w, 3): a photo as RGB, black at nodata."""
    pixels = raster.pixels if raster.valid is None else raster.pixels * raster.valid[..., None]
    if pixels.dtype != np.uint8:
        levels = np.nan_to_num(pixels * np.float32(raster.scale))
        pixels = levels.round().clip(0, 255).astype(np.uint8)
    if (order := list(raster.colour_bands.values())) != [0, 1, 2]:
        pixels = pixels[..., order]
    return resized(pixels, shape)


def resized(pixels: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    """Resample an RGB picture, or one band of float32."""
    if pixels.shape[:2] == shape:
        return pixels
    from PIL import Image

    picture = Image.fromarray(pixels).resize(shape[::-1], Image.Resampling.LANCZOS, reducing_gap=3)
    return np.asarray(picture)


def token_grid(name: str, picture: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(rows, columns, C): a pretrained vision transformer's patch tokens, enlarged twice."""
    network = load_backbone(name)
    import torch
    from torch.nn.functional import interpolate

    height, width = picture.shape[:2]
    step = max(_PIXELS_A_TOKEN, (height * width / _MOST_TOKENS) ** 0.5)
    rows, columns = max(1, round(height / step)), max(1, round(width / step))
    patch = network.config.patch_size
    with torch.inference_mode():
        batch = torch.from_numpy((picture - _IMAGENET_MEAN) / _IMAGENET_SPREAD).permute(2, 0, 1)
        size = (rows * patch, columns * patch)
        batch = interpolate(batch[None], size, mode="bicubic", antialias=True)
        # Class and register tokens come first.
        tokens = network(pixel_values=batch).last_hidden_state[0, -rows * columns :]
        grid = interpolate(tokens.T.reshape(1, -1, rows, columns), scale_factor=2, mode="bilinear")
        return np.ascontiguousarray(grid[0].permute(1, 2, 0).numpy())


@lru_cache(maxsize=1)
def load_backbone(name: str) -> Any:
    """A DINOv2 model from the Hugging Face hub or a folder. No pickle or remote code is run."""
    try:
        import torch
        from transformers import AutoModel
        from transformers.utils import logging
    except ImportError:
        raise MissingExtraError("a pretrained backbone", "neural") from None
    logging.disable_progress_bar()
    verbosity = logging.get_verbosity()
    logging.set_verbosity(logging.CRITICAL)
    try:
        # Mismatched sizes are let through only so that they are listed, and refused below.
        network, report = AutoModel.from_pretrained(
            name,
            use_safetensors=True,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
    except Exception as error:  # The hub, safetensors and transformers each have their own.
        reason = str(error).partition("\n")[0]
        raise InputError(f"cannot load the backbone '{name}': {reason}") from None
    finally:
        logging.set_verbosity(verbosity)
    if not (kind := network.config.model_type).startswith("dinov2"):
        raise InputError(f"the backbone must be a DINOv2 model, but '{name}' is a {kind} model")
    _require_weights(name, report)
    return network.to(torch.float32).eval()


def _require_weights(name: str, report: dict[str, Any]) -> None:
    """transformers puts random numbers in place of the weights that it cannot load."""
    resized = (key if isinstance(key, str) else key[0] for key in report["mismatched_keys"])
    if unloaded := sorted({*report["missing_keys"], *resized} - _TRAINING_WEIGHTS):
        raise InputError(
            f"cannot load the backbone '{name}': {len(unloaded)} of its weights, such as "
            f"{unloaded[0]}, are missing or of another size than its config.json says"
        )
