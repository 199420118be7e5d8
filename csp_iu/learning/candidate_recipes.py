"""What validation may choose among, given the examples and what the seed leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from csp_iu.evidence.descriptors import GROUPS
from csp_iu.evidence.descriptors.canvas import is_photo
from csp_iu.evidence.trained import Recipe
from csp_iu.learning.describing import resizes
from csp_iu.learning.folds import FOLDS
from csp_iu.learning.training_set import Example, are_framed, hide_borders

Groups = tuple[str, ...]

_STAGES = 2  # A third adds next to nothing.
_BALANCES = (0, 0.15, 0.3, 0.45, 0.6)
_IMAGES_FOR_SCENES = 30  # With fewer, a whole scene's look just tells which image it is.
_LEAST_TEXTURE = 16  # A region of fewer pixels has no texture of its own.
# How far the descriptors see, in pixels. A photo's see all of it, but little beyond this.
_NEAR, _FAR = 13, 96

_NEARBY = ("bands", "texture", "patches", "colour_patches", "shape", "neighbourhood")
_AROUND = (*_NEARBY, "orientation", "surroundings", "expanse")
_PLACED = (*_AROUND, "position", "lines")


@dataclass(frozen=True)
class Candidates:
    """Each list is in order of preference: a later entry must do clearly better to be chosen."""

    descriptors: tuple[Groups, ...]
    stages: int  # at most
    balances: tuple[float, ...]
    resize: bool
    is_upright: bool  # unlike a view from above, which may be turned any way

    @classmethod
    def of(cls, recipe: Recipe, sample: Sequence[Example], images: int) -> Self:
        """`sample` is some of the examples, which are `images` in all."""
        would_blur = hide_borders(sample) and not is_photo(sample[0].raster)
        resize = resizes(recipe, sample)
        if recipe.descriptors:
            lists = [tuple(recipe.descriptors)]
        elif would_blur:
            lists = [("bands",), ("bands", "vicinity")]
        else:
            lists = _narrow_to_wide(sample[0], images, resize)
        if recipe.preprocess:  # The operators mix columns, so none can be dropped afterwards.
            lists = lists[-1:]
        # Within an image, wide descriptors can tell places apart by heart. Across images, they
        # gain more from the full training than a trial shows.
        if images >= FOLDS:
            lists.reverse()
        stages = recipe.stages or (1 if would_blur else _STAGES)
        # A balance would undo the author's own priors, or costs of mistakes.
        is_set = recipe.balance is not None or {"priors", "loss"} & set(recipe.options)
        balances = (recipe.balance or 0,) if is_set else _BALANCES
        is_upright = sample[0].raster.georeference is None and are_framed(sample)
        return cls(tuple(lists), stages, balances, resize, is_upright)

    @property
    def groups(self) -> Groups:
        """The descriptors of all the candidates."""
        if len(self.descriptors) == 1:
            return self.descriptors[0]
        return tuple(name for name in GROUPS if any(name in each for each in self.descriptors))

    @property
    def reach(self) -> int:
        """How many pixels far the descriptors see."""
        return _NEAR if {"bands", "vicinity", "neighbourhood"}.issuperset(self.groups) else _FAR


def _narrow_to_wide(example: Example, images: int, resize: bool) -> list[Groups]:
    if not is_photo(example.raster):
        spectral: list[Groups] = [("bands",), ("bands", "neighbourhood")]
        has_texture = example.graph.area.mean() >= _LEAST_TEXTURE
        return [*spectral, _AROUND] if has_texture else spectral
    # Images that keep their own scale are tiles of something larger, so place means nothing.
    if not resize:
        return [_NEARBY, _AROUND]
    return [_NEARBY, _AROUND, (*_PLACED, "scene") if images >= _IMAGES_FOR_SCENES else _PLACED]
