"""The smallest change that makes a mask obey the rules."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.errors import InputError
from csp_iu.io.masks import Mask
from csp_iu.io.pixels.alignment import grid_of
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.scores import read_scores
from csp_iu.judge import Violation, violations
from csp_iu.language import KnowledgeBase, load_knowledge
from csp_iu.repairing import Change, JudgedMask, list_changes, mend_mask
from csp_iu.solvers.solution import Status
from csp_iu.tasks.check import CELLS, mask_with_image, require_features
from csp_iu.tasks.pins import Pins, PinSource
from csp_iu.tasks.problem import KnowledgeSource


@dataclass(frozen=True, eq=False, repr=False)
class Repair:
    """A mask before and after. With the status `infeasible` or `unknown` there is no after."""

    status: Status
    cost: float
    bound: float
    given: Mask
    before: JudgedMask
    after: JudgedMask | None
    seconds: float
    interrupted: bool

    def __repr__(self) -> str:
        return f"<Repair: {self.status}, {self.changed_pixels:,} pixels changed>"

    def _repr_html_(self) -> str:
        return CELLS["repair"](self)

    @cached_property
    def label_map(self) -> NDArray[Any] | None:
        """The repaired mask in the form of the given one. Ignored pixels are as they were."""
        if self.after is None:
            return None
        pixels = self.given.redrawn(self.after.mask, self.after.kb).pixels
        return pixels[..., 0] if pixels.shape[2] == 1 else pixels

    @cached_property
    def changed_pixels(self) -> int:
        return 0 if self.after is None else int((self.after.mask != self.before.mask).sum())

    @cached_property
    def changes(self) -> list[Change]:
        return [] if self.after is None else list_changes(self.before, self.after.mask)

    @cached_property
    def violations(self) -> list[Violation]:
        """What `check` finds in the repaired mask or, where there is none, in the given one."""
        mask = self.after or self.before
        return violations(mask.context, mask.labels, mask.offences)


def repair(
    mask: PixelSource,
    kb: KnowledgeSource,
    scores: PixelSource | None = None,
    *,
    image: PixelSource | None = None,
    pins: PinSource | tuple[PinSource, ...] | None = None,
    best_effort: bool = False,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Repair:
    """Change the fewest pixels or, with `scores`, lose the least confidence.

    An object that breaks no rule loses no pixel unless there is no other way. With `best_effort`,
    a mask that cannot be made valid comes back as close as it can be, as `approximate`.
    """
    knowledge = load_knowledge(kb)
    given, raster = mask_with_image(mask, image, knowledge)
    grid = grid_of(given, raster)
    grid.require_plane("a repair")
    judged = JudgedMask(
        given.labels,
        knowledge,
        raster,
        grid,
        None if scores is None else _pixel_scores(scores, given, knowledge),
        _pinned_pixels(Pins.read(pins, knowledge, given)),
    )
    require_features(knowledge, judged.context.graph)
    budget = Budget(time_limit)
    mended = mend_mask(judged, budget, best_effort=best_effort)
    if mended.result and mended.status is not Status.APPROXIMATE and not mended.result.is_valid:
        raise RuntimeError("a fault in csp-iu: the judge refuses the repaired mask")
    figures = (mended.status, mended.cost, mended.bound)
    return Repair(*figures, given, judged, mended.result, budget.elapsed, mended.interrupted)


def _pixel_scores(source: PixelSource, mask: Mask, kb: KnowledgeBase) -> NDArray[Any]:
    scores = read_scores(source, kb, mask)
    if not scores.of_pixels:
        raise InputError("a repair needs scores for each pixel, not for each region", scores.path)
    return scores.values


def _pinned_pixels(pins: Pins) -> dict[int, Ints]:
    by_label = defaultdict(list)
    for _, label, pixels in pins.groups:
        by_label[label].append(pixels)
    return {label: np.concatenate(pixels) for label, pixels in by_label.items()}
