"""Repairing a mask of instance ids, as an ordinary mask of the label's variants.

That is near to the true problem but not the same, since an id may be in pieces, and a count spans
all variants. So each round is judged with its ids, and what still offends is banned in the next.
Nothing is proved this way.
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.judge import RuleContext
from csp_iu.language import Rule
from csp_iu.repairing.colouring import Colouring
from csp_iu.repairing.judged_mask import JudgedMask, deadlock
from csp_iu.repairing.proof import Mended
from csp_iu.repairing.seams import seam_pins
from csp_iu.repairing.search import mend_mask
from csp_iu.repairing.terms import Terms
from csp_iu.scene import instance_objects
from csp_iu.scene.run_images import RunImage
from csp_iu.solvers.solution import Status

# One to mend, one to remove stray pieces, one to remove what is left, and spares for side effects.
_MOST_ROUNDS = 6
# Each round leaves time for the next, which is far quicker.
_SHARE_OF_A_ROUND = 0.8
# Seams may leave no lawful mask, so an attempt with them has this share of the time.
_SHARE_WITH_SEAMS = 0.6

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class InstanceMask(JudgedMask):
    """`ids` tells apart the objects of the label with instances, and means nothing elsewhere."""

    ids: Ints = field(kw_only=True)

    @cached_property
    def context(self) -> RuleContext:
        label, connectivity = self.kb.instance_label, self.kb.connectivity
        assert label is not None
        graph = instance_objects(
            self.mask, self.ids, label, connectivity, self.raster, self.geometry
        )
        return RuleContext(graph.with_voids(self.void, self.kb.outline_width), self.kb)

    def changed_in(self, other: JudgedMask) -> RunImage:
        assert isinstance(other, InstanceMask)
        has_new_id = (self.ids != other.ids) & (other.mask == self.kb.instance_label)
        return RunImage.of(has_new_id).where(True, super().changed_in(other))


def mend_instances(
    given: InstanceMask, spare_ids: Iterator[int], budget: Budget, *, best_effort: bool = False
) -> Mended:
    """`mend_mask` for ids. An instance that has to be new takes the next of `spare_ids`."""
    if not given.offences and not Terms(given).repinned.any():
        return Mended(Status.OPTIMAL, given, 0.0)
    # The test assumes that only touching pixels join, which holds if no instance can grow.
    is_testable = not given.kb.freeze or given.kb.instance_label in given.kb.freeze
    if is_testable and not best_effort and (cause := deadlock(given)):
        _log.warning("%s", cause)
        return Mended(Status.INFEASIBLE, bound=math.inf)
    if seams := seam_pins(given):
        pins = dict(given.pins)
        for label, pixels in seams.items():
            pins[label] = np.append(pixels, pins.get(label, pixels[:0]))
        attempt = budget.portion(_SHARE_WITH_SEAMS)
        mended = _in_rounds(replace(given, pins=pins), spare_ids, attempt, best_effort=False)
        if mended.result is not None or mended.interrupted:
            return mended
    return _in_rounds(given, spare_ids, budget, best_effort=best_effort)


def _in_rounds(
    given: InstanceMask, spare_ids: Iterator[int], budget: Budget, *, best_effort: bool
) -> Mended:
    mask, changes, stubborn, timed_out = given, 0.0, list[Rule](), False
    for _ in range(_MOST_ROUNDS):
        colouring, share = Colouring(mask, stubborn), budget.portion(_SHARE_OF_A_ROUND)
        mended = mend_mask(colouring.mask, share, best_effort=best_effort)
        timed_out |= mended.timed_out
        if mended.result is None:
            break
        changes += mended.cost - Terms(mended.result).soft_cost(mended.result)
        labels, ids = colouring.labels_and_ids(mended.result.mask, mask.ids, spare_ids)
        mask, tried = replace(mask, mask=labels, ids=ids), stubborn
        # Variants weigh every soft rule but a count.
        stubborn = [rule for rule in mask.offences if rule.is_hard or rule.tally is not None]
        is_settled = mask.is_valid and (set(stubborn) <= set(tried) or budget.spent)
        if is_settled or mended.status is Status.APPROXIMATE or mended.interrupted:
            break
    ending = Mended(Status.UNKNOWN, interrupted=mended.interrupted, timed_out=timed_out)
    is_lawful = mask.is_valid and mask.obeys(given.targets)
    if not is_lawful and not best_effort:
        return ending
    status = Status.FEASIBLE if is_lawful else Status.APPROXIMATE
    return replace(ending, status=status, result=mask, cost=changes + Terms(mask).soft_cost(mask))
