"""What a repair costs, and what it may not invent. docs/repair.md states both for users.

An *offender* is an object of the given mask that breaks a rule, and an *innocent* one has no part
in any offence. A *root* is a pixel that entitles the object holding it to exist.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.evidence import CONFIDENCE_FLOOR, pool_scores
from csp_iu.evidence.gathering import nearest_pixels
from csp_iu.grounding.rooted import SUPPORT
from csp_iu.language import EdgeContact, ObjectBound, Related, Rule, Shape, Succession
from csp_iu.repairing.judged_mask import JudgedMask, condemns_whole
from csp_iu.scene import connected_sets
from csp_iu.scene.run_images import RunImage

# With scores, a change that gains confidence still costs this, so that nothing changes idly.
LEAST_LOSS = 1e-3
# The background is this many times dearer for a wrong patch.
_ABANDONING = 2.0
# In pixels. A larger piece that is one too many, or lacks a neighbour, may be true.
_SPECK = 64
# Over a background, a piece with this share of its label is no island.
LARGE_FRAGMENT = 0.1


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms for one mask. Arrays have a row for each of its objects."""

    given: JudgedMask

    @cached_property
    def exact_rules(self) -> list[Rule]:
        return list(filter(None, map(exact_part, self.given.rules)))

    @cached_property
    def repinned(self) -> RunImage:
        """The pixels whose pin is not their label."""
        targets = self.given.targets
        return targets.differs(self.given.image).where(targets >= 0, False)

    @cached_property
    def innocent(self) -> Bools:
        return self._blameless & ~self.bystanders

    @cached_property
    def bystanders(self) -> Bools:
        """The blameless objects beside a misshapen one. A badly drawn outline is theirs too."""
        bystanders = np.zeros_like(self._blameless)
        for rule, involved in self.given.involved.items():
            if rule.shape.asks_for_a_figure:
                pairs, _ = self.given.context.touching
                bystanders[pairs[involved[pairs[:, 0]], 1]] = True
        return bystanders & self._blameless

    @cached_property
    def _blameless(self) -> Bools:
        return np.asarray(~np.any([self.given.doomed, *self.given.involved.values()], axis=0))

    @cached_property
    def offending(self) -> Bools:
        """The objects that break a hard rule."""
        offending = self.given.doomed.copy()
        for rule, offences in self.given.offences.items():
            offending[offences.regions] |= rule.is_hard and not offences.is_shortfall
        return offending

    @cached_property
    def worth_keeping(self) -> Bools:
        """The offenders whose removal saves nothing, or a thin one would always go.

        They are those that offend only in part, and those that only lie apart from what they need.
        """
        given = self.given
        is_false = given.context.graph.area <= _SPECK
        for rule, offences in given.offences.items():
            if rule.is_hard and rule.pieces is not None:
                is_false[offences.regions] |= given.patches[offences.regions]
            elif rule.is_hard and condemns_whole(rule.shape) and not _asks_for_contact(rule.shape):
                is_false[offences.regions] = True
        return self.offending & ~(given.doomed & is_false)

    @cached_property
    def large_fragments(self) -> Bools:
        """Over a background, the pieces that are too many but hold much of their label."""
        given, area = self.given, self.given.context.graph.area
        is_surplus = np.zeros(len(area), np.bool_)
        for rule, offences in given.offences.items():
            is_surplus[offences.regions] |= rule.pieces is not None
        is_large = area >= LARGE_FRAGMENT * np.bincount(given.labels, area)[given.labels]
        return is_surplus & is_large & self.worth_keeping & given.background.any()

    @cached_property
    def pixel_prices(self) -> RunImage:
        """Roughly what it costs to change each pixel, for choosing between edits."""
        return RunImage.painted(self.given.context.graph, 1 + self.surcharge, 0)

    @cached_property
    def held_pixels(self) -> RunImage:
        """The pixels that cannot just go: pinned, barred from all beside them, or too few."""
        labels, prices = self.given.labels, self.given.kb.prices
        is_open = (prices < np.inf) & ~np.eye(len(prices), dtype=np.bool_)
        own, other = self.given.context.abutting[0].T
        is_held, is_alone = np.ones((2, len(labels)), np.bool_)
        is_held[own[is_open[labels[own], labels[other]]]] = is_alone[own] = False
        stuck = np.flatnonzero(is_held)
        ways_out = is_open[labels[stuck]] & (self.relabellings[stuck] | is_alone[stuck, None])
        is_held[stuck] = ~ways_out.any(axis=1)
        for rule in self.given.rules:
            if rule.is_hard and rule.tally is not None:
                counted = np.flatnonzero(np.isin(self.given.labels, rule.labels))
                counted = counted[np.argsort(-self.given.context.graph.area[counted])]
                doomed = counted[self.given.doomed[counted]]
                is_held[doomed[: max(rule.tally.least - len(counted) + len(doomed), 0)]] = True
        held = RunImage.painted(self.given.context.graph, is_held, False)
        return held.where(True, self.given.targets >= 0)

    @cached_property
    def surcharge(self) -> Floats:
        """What each changed pixel costs more, if its object is innocent or worth keeping."""
        graph, border = self.given.context.graph, self.given.kb.repair.border
        is_dear = self.innocent & ~self.given.background[self.given.labels]
        return (
            is_dear * self.innocence
            + self.worth_keeping * border * graph.border_totals / graph.area
        )

    @property
    def innocence(self) -> float:
        """What a pixel costs more for being innocent: all the border that it could ever save."""
        return 2 * self.given.mask.ndim * max(self.given.kb.repair.border, 1.0)

    @cached_property
    def losses(self) -> Singles | None:
        """(h, w, L): with scores, the log confidence that each pixel loses by each label."""
        if (scores := self.given.scores) is None:
            return None
        mask = self.given.mask
        if scores.shape[:-1] != mask.shape:
            scores = scores[np.ix_(*nearest_pixels(scores.shape, mask.shape))]
        return confidence_lost(scores, mask)

    @property
    def prices(self) -> Floats:
        """(objects, labels): the factor on a changed pixel's cost, or `inf` where it is barred."""
        labels = self.given.labels
        prices: Floats = self.given.kb.prices[labels]
        prices[np.ix_(self._wrong_patches, self.given.background)] *= _ABANDONING
        prices[self._truer] *= 1 + self.innocence
        if self._misnamed.any():
            prices[self._misnamed[:, None] & ~self.relabellings] *= 1 + self.innocence
        return prices

    @property
    def _wrong_patches(self) -> Bools:
        """Of too many pieces, the largest is no offender, but it may be the wrong one."""
        return np.asarray(self.given.patches & ~self._blameless)

    @property
    def _truer(self) -> Bools:
        """The large pieces that stand free, where a rival of their label is a wrong patch."""
        given = self.given
        has_patch = np.isin(given.labels, given.labels[self._wrong_patches])
        return np.asarray(self.large_fragments & has_patch & ~given.patches)

    @cached_property
    def _misnamed(self) -> Bools:
        """The offenders that look wrongly named: on the wrong side, or against their kin."""
        given, area = self.given, self.given.context.graph.area
        misplaced, false = np.zeros((2, len(given.labels)), np.bool_)
        for rule, offences in given.offences.items():
            if rule.shape.is_of_place:
                is_order = any(isinstance(each, Succession) for each in rule.shape.measures)
                # A crumb that is out of order is an island, and no level with a wrong name.
                least = LARGE_FRAGMENT * area[np.isin(given.labels, rule.labels)].max(initial=0)
                misplaced |= given.involved[rule] & (area >= least * is_order)
            else:
                false[offences.regions] = True
        if not self.relabellings.any():
            return np.zeros_like(false)
        own, other = given.context.touching[0].T
        is_by_kin = np.bincount(own, self.relabellings[own, given.labels[other]], len(false)) > 0
        has_choice = self.relabellings.sum(axis=1) > 1
        return np.asarray((misplaced & ~false & has_choice) | (is_by_kin & given.background.any()))

    @cached_property
    def demanded(self) -> Bools:
        """For each label, whether a rule asks for more of it than there is. It needs no root."""
        demanded = np.zeros(len(self.given.kb.labels), np.bool_)
        for rule, offences in self.given.offences.items():
            demanded[rule.labels] |= offences.is_shortfall
        return demanded

    @cached_property
    def relabellings(self) -> Bools:
        """(objects, labels): what a whole offender may become with no root."""
        given = self.given
        allowed: Bools = given.kb.akin[given.labels]
        if given.scores is not None:
            scores = np.nan_to_num(pool_scores(given.scores, given.context.graph))
            own = scores[np.arange(len(scores)), given.labels, None]
            allowed |= (scores >= SUPPORT * own) & (scores > 0)
        return allowed & ~self.innocent[:, None]

    @cached_property
    def islands(self) -> tuple[Ints, int]:
        """Each object's island, which unlabelled pixels cut off from the rest, and their number."""
        graph = self.given.context.graph
        return connected_sets(graph, np.zeros(len(graph), int), self.given.kb.connectivity)

    @cached_property
    def beyond_outlines(self) -> Bools:
        """(objects, labels): what lies over an outline from an object, and not on its island.

        An object with a wrong neighbour needs no root for these labels, having no other way out.
        """
        context, labels = self.given.context, self.given.labels
        beyond = np.zeros((len(labels), context.label_count), np.bool_)
        if not (self.given.ill_bordered.any() and context.has_outlines):
            return beyond
        (pairs, _), (island_of, count) = context.touching, self.islands
        beyond[pairs[:, 0], labels[pairs[:, 1]]] = True
        on_island = np.zeros((count, context.label_count), np.bool_)
        on_island[island_of, labels] = True
        return np.asarray(beyond & ~on_island[island_of] & self.given.ill_bordered[:, None])

    def soft_cost(self, mask: JudgedMask) -> float:
        broken = mask.offences.items()
        return sum((rule.weight or 0) * float(offences.sizes.sum()) for rule, offences in broken)


def confidence_lost(scores: Floats | Singles, labels: Ints) -> Singles:
    """(..., L): the log confidence that each pixel loses if each label replaces its own."""
    losses = np.fmax(scores, CONFIDENCE_FLOOR, dtype=np.float32)
    np.log(losses, out=losses)
    own = np.take_along_axis(losses, labels[..., None], axis=-1)
    np.subtract(own, losses, out=losses)
    return np.asarray(np.maximum(losses, LEAST_LOSS, out=losses))


def exact_part(rule: Rule) -> Rule | None:
    """As much of a rule as does not depend on how a mask is cut into regions."""
    match shape := rule.shape:
        case _ if not shape.depends_on_regions:
            return rule
        case ObjectBound(measure=Related() as related) if rule.is_hard and shape.is_always:
            base = related.relation.base
            plain = replace(base, kind="directly") if base.kind == "mostly" else base
            return replace(rule, shape=replace(shape, measure=replace(related, relation=plain)))
        case _:
            return None


def _asks_for_contact(shape: Shape) -> bool:
    return isinstance(shape, ObjectBound) and isinstance(shape.measure, Related | EdgeContact)
