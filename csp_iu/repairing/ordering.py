"""Renumbering a group that is out of order, such as the vertebrae of a spine.

The fewest changed pixels would obey `in order` to the letter, with one label on two bodies and
another on a crumb. So the structure is counted instead:

1. Its thickest lobes, in a line along the order's direction, are its *bodies*.
2. Dynamic programming gives them consecutive labels that agree best with those that they have.
3. The rest is shared out among them; see `attachments`.

Specks that this leaves are repaired like any others, with the bodies pinned.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.language import ObjectBound, Rule, Succession
from csp_iu.repairing.attachments import Attachments
from csp_iu.repairing.bodies import Bodies, bodies_of, places_in
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene.lobes import Structure
from csp_iu.scene.sizes import usual_spacing

# What is left of a level that the scan's edge cuts has this share of the next, and is no speck.
_SLIVER = 0.05

_log = logging.getLogger(__name__)


class MissingLevelError(Exception):
    """No lawful mask would be right: it would invent the level, or misname all beyond it."""

    def __init__(self, rule: Rule, names: list[str]) -> None:
        super().__init__(
            f"There is an empty place for {' and '.join(names)}, which the mask lacks."
        )
        self.rule = rule


def renumbered(given: JudgedMask, budget: Budget) -> JudgedMask:
    """This very mask, if no hard order is broken or changed by a pin, or it has no bodies."""
    for rule in given.kb.rules:
        is_broken = any(part in given.offences for part in rule.parts)
        is_repinned = any(
            (given.mask.ravel()[cells] != label).any()
            for label, cells in given.pins.items()
            if label in rule.labels
        )
        for part in rule.parts if rule.is_hard and (is_broken or is_repinned) else ():
            match part.shape:
                case ObjectBound(measure=Succession(order=order, side=side)):
                    labels = np.array([each.indices[0] for each in order])
                    given = _Renumbering(given, labels, side).mask(rule, budget)
    return given


class _Renumbering:
    def __init__(self, given: JudgedMask, labels: Ints, side: str) -> None:
        graph, self._given, self._labels = given.context.graph, given, labels
        rank_of = np.full(len(given.kb.labels), -1)
        rank_of[labels] = np.arange(len(labels))
        self._structure = Structure.of(graph, rank_of[given.labels] >= 0, usual_spacing(graph))
        self._places = places_in(self._structure, graph.geometry.end(side))
        self._ranks = rank_of[given.labels][self._structure.region]

    def mask(self, rule: Rule, budget: Budget) -> JudgedMask:
        given = self._given
        bodies = bodies_of(self._structure, self._places, self._ranks, len(self._labels))
        if not len(bodies.radii):
            return given
        is_present = np.bincount(self._ranks, minlength=len(self._labels)) > 0
        if len(missing := bodies.missing(self._places, is_present)):
            raise MissingLevelError(
                rule, [given.kb.label_names[each] for each in self._labels[missing]]
            )
        pinned = self._pinned_ranks(bodies)
        ranks = bodies.ranks(is_present, pinned)
        bodies, ranks = bodies.among(ranks >= 0), ranks[ranks >= 0]
        if (pinned < 0).all() and bodies.fits_if_shifted(ranks):
            _log.warning(
                "The mask agrees nearly as well with a numbering that is one level off. "
                "To settle it, pin a pixel of a level that you know."
            )
        if (bodies.shares[np.arange(len(ranks)), ranks] < 1).any():
            attachments = Attachments(self._structure, self._places, self._ranks, bodies, ranks)
            given = self._painted(attachments.new_ranks(budget))
        return replace(given, pins=self._pins(given, bodies, ranks))

    def _pinned_ranks(self, bodies: Bodies) -> Ints:
        """The rank that the user's pins give each body, or -1. A pin goes to the nearest."""
        pinned, pins = np.full(len(bodies.radii), -1), self._given.pins
        for rank in np.flatnonzero(np.isin(self._labels, list(pins))):
            is_pinned = np.isin(self._structure.cells, pins[self._labels[rank]])
            if is_pinned.any():
                apart = cdist(bodies.centres, self._places[is_pinned]).min(axis=1)
                pinned[apart.argmin()] = rank
        return pinned

    def _painted(self, ranks: Ints) -> JudgedMask:
        given, cells = self._given, self._structure.cells
        before, after = self._labels[self._ranks], self._labels[ranks]
        is_free = np.isfinite(given.kb.prices[before, after])
        is_free &= ~given.is_pinned(cells)
        mask = given.mask.copy()
        mask.ravel()[cells[is_free]] = after[is_free]
        return replace(given, mask=mask)

    def _pins(self, mask: JudgedMask, bodies: Bodies, ranks: Ints) -> dict[int, Ints]:
        """A pixel of each level too, so that no later step erases one to mend the order."""
        pins, core = dict(mask.pins), np.flatnonzero(bodies.of_pixel >= 0)
        _, first = np.unique(bodies.of_pixel[core], return_index=True)
        of_bodies = np.column_stack([self._structure.cells[core[first]], self._labels[ranks]])
        cells, labels = np.vstack([of_bodies, *self._slivers(mask, ranks)]).T
        is_free = (mask.mask.ravel()[cells] == labels) & (mask.targets.at(cells) < 0)
        for cell, label in zip(cells[is_free], labels[is_free].tolist(), strict=True):
            pins[label] = np.append(pins.get(label, cells[:0]), cell)
        return pins

    def _slivers(self, mask: JudgedMask, ranks: Ints) -> Iterator[tuple[int, int]]:
        """The pixel and the label of what lies against each end body, and is next in the order."""
        graph, (own, other) = mask.context.graph, mask.context.touching[0].T
        for end, beyond in ((ranks[0], ranks[0] - 1), (ranks[-1], ranks[-1] + 1)):
            if 0 <= beyond < len(self._labels):
                is_next = mask.labels[own] == self._labels[beyond]
                is_next &= mask.labels[other] == self._labels[end]
                is_next &= graph.area[own] >= _SLIVER * graph.area[other].max(
                    where=is_next, initial=0
                )
                if is_next.any():
                    region = own[is_next][graph.area[own[is_next]].argmax()]
                    yield int(graph.first_pixels[region]), int(self._labels[beyond])
