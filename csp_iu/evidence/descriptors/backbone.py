"""Features from a pretrained vision transformer. This needs the `neural` extra."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.errors import InputError, MissingExtraError

DEFAULT_BACKBONE = "facebook/dinov2-small"

_PIXELS_A_TOKEN = 11  # Fewer than a patch has: the picture is enlarged, for a finer grid.
_MOST_TOKENS = 1_400  # Attention takes time in the square of this.
_TRAINING_WEIGHTS = {"embeddings.mask_token"}  # Features do not depend on these.
_IMAGENET_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_IMAGENET_SPREAD = np.array([58.395, 57.12, 57.375], np.float32)


def token_grid(name: str, picture: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(rows, columns, C): the last layer's patch tokens for an RGB picture, enlarged twice."""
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
