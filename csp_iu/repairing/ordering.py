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

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget
from csp_iu.language import ObjectBound, Rule, Succession
from csp_iu.repairing.attachments import Attachments
from csp_iu.repairing.bodies import Bodies, bodies_of, places_in
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene.lobes import Structure
from csp_iu.scene.sizes import usual_spacing

# What is left of a level that the scan's edge cuts has this share of the next, and is no speck.
_SLIVER = 0.05
# Another numbering is worth a warning if it has this share of the best one's agreement.
_RIVAL = 0.45

_log = logging.getLogger(__name__)


class UnorderableError(Exception):
    """No lawful mask would be right. The message says why, for users."""

    def __init__(self, rule: Rule, problem: str) -> None:
        super().__init__(problem)
        self.rule = rule


def renumbered(given: JudgedMask, budget: Budget) -> JudgedMask:
    """This very mask, if no hard order is broken or changed by a pin, or it has no bodies."""
    orders = {}  # Several rules may state one order, each for some of the objects.
    for rule in given.kb.rules:
        for part in rule.parts if rule.is_hard and _is_upset(rule, given) else ():
            match part.shape:
                case ObjectBound(measure=Succession(order=order, side=side)):
                    orders[tuple(each.indices[0] for each in order), side] = rule
    for (labels, side), rule in orders.items():
        given = _Renumbering(given, np.array(labels), side, rule).mask(budget)
    return given


def _is_upset(rule: Rule, given: JudgedMask) -> bool:
    pins = [(label, cells) for label, cells in given.pins.items() if label in rule.labels]
    is_repinned = any((given.mask.ravel()[cells] != label).any() for label, cells in pins)
    return is_repinned or any(part in given.offences for part in rule.parts)


class _Renumbering:
    def __init__(self, given: JudgedMask, labels: Ints, side: str, rule: Rule) -> None:
        graph, self._given, self._labels, self._rule = given.context.graph, given, labels, rule
        rank_of = np.full(len(given.kb.labels), -1)
        rank_of[labels] = np.arange(len(labels))
        self._structure = Structure.of(graph, rank_of[given.labels] >= 0, usual_spacing(graph))
        self._places = places_in(self._structure, graph.geometry.end(side))
        self._ranks = rank_of[given.labels][self._structure.region]
        self._is_present = np.bincount(self._ranks, minlength=len(labels)) > 0

    def mask(self, budget: Budget) -> JudgedMask:
        given = self._given
        bodies = bodies_of(self._structure, self._places, self._ranks, len(self._labels))
        if not len(bodies.radii):
            return given
        if bodies.are_reversed and given.pins.keys().isdisjoint(self._labels.tolist()):
            raise UnorderableError(
                self._rule,
                f"The mask runs the other way than '{self._rule.source.text}' says. Reverse the "
                "group or the direction, or check the orientation. To renumber it all the same, "
                "pin a pixel of a level that you know.",
            )
        if len(missing := bodies.missing(self._places, self._is_present)):
            names = " and ".join(given.kb.label_names[each] for each in self._labels[missing])
            raise UnorderableError(
                self._rule,
                f"There is an empty place for {names}, which the mask lacks. A repair invents no "
                "level, and renames no right ones.",
            )
        ranks = bodies.ranks(self._is_present, np.zeros(bodies.shares.shape, np.bool_))
        new = self._shared_out(bodies, ranks, budget)
        is_barred = self._barred(bodies, ranks, new)
        if not _obeys(ranks, is_barred):
            ranks = self._within(is_barred, bodies, ranks)
            new = self._shared_out(bodies, ranks, budget)
        elif not is_barred.any() and self._is_in_doubt(new, ranks[ranks >= 0]):
            _log.warning(
                "The mask agrees nearly as well with a numbering that is one level off. "
                "To settle it, pin a pixel of a level that you know."
            )
        given = given if np.array_equal(new, self._ranks) else self._painted(new)
        return replace(given, pins=self._pins(given, bodies.among(ranks >= 0), ranks[ranks >= 0]))

    def _shared_out(self, bodies: Bodies, ranks: Ints, budget: Budget) -> Ints:
        """Each pixel's new rank."""
        bodies, ranks = bodies.among(ranks >= 0), ranks[ranks >= 0]
        if (bodies.shares[np.arange(len(ranks)), ranks] == 1).all():
            return np.asarray(self._ranks)
        attachments = Attachments(self._structure, self._places, self._ranks, bodies, ranks)
        return attachments.new_ranks(budget)

    def _barred(self, bodies: Bodies, ranks: Ints, new: Ints) -> Bools:
        """(bodies, ranks): what prices and pins rule out. A pin on an arch speaks for its body."""
        given, labels = self._given, self._labels
        is_barred = given.kb.prices[np.ix_(labels[bodies.usual], labels)] == np.inf
        is_barred &= bodies.usual[:, None] != np.arange(len(labels))
        is_barred &= ~bodies.is_optional[:, None]
        for rank in np.flatnonzero(np.isin(labels, list(given.pins))):
            owners = new[np.isin(self._structure.cells, given.pins[labels[rank]])]
            # A scribble may stray onto the next level.
            if len(owners) and (owner := ranks == np.bincount(owners).argmax()).any():
                is_barred[owner] |= np.arange(len(labels)) != rank
        return np.asarray(is_barred)

    def _within(self, is_barred: Bools, bodies: Bodies, free: Ints) -> Ints:
        """Ranks that obey the bars, for all the sure bodies that the `free` ranks number."""
        ranks = bodies.ranks(self._is_present, is_barred)
        is_lost = (ranks < 0) & (free >= 0) & ~bodies.is_optional
        if is_lost.any() or not _obeys(ranks, is_barred):
            raise UnorderableError(
                self._rule,
                f"No consecutive labels for the {np.count_nonzero(free >= 0)} bodies that were "
                "counted agree with the pins, `keep`, `freeze` and the prices.",
            )
        return ranks

    def _is_in_doubt(self, new: Ints, ranks: Ints) -> bool:
        """Whether the levels' pixels agree nearly as well if all move by one rank."""
        weights = np.isin(new, ranks) / np.bincount(new)[new]
        agreement = {by: weights[self._ranks == new + by].sum() for by in (-1, 0, 1)}
        shifts = [by for by in (-1, 1) if ranks[0] + by >= 0 and ranks[-1] + by < len(self._labels)]
        return any(agreement[by] > _RIVAL * agreement[0] for by in shifts)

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
                least = _SLIVER * graph.area[other].max(where=is_next, initial=0)
                is_next &= graph.area[own] >= least
                if is_next.any():
                    region = own[is_next][graph.area[own[is_next]].argmax()]
                    yield int(graph.first_pixels[region]), int(self._labels[beyond])


def _obeys(ranks: Ints, is_barred: Bools) -> bool:
    is_broken = np.where(ranks < 0, is_barred.any(axis=1), is_barred[np.arange(len(ranks)), ranks])
    return not is_broken.any()
