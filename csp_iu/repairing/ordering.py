"""Renumbering a group that is out of order, such as the vertebrae of a spine.

The fewest changed pixels would obey `in order` to the letter, with one label on two bodies and
another on a crumb. So the structure is counted instead:

1. Its thickest lobes, in a line along the order's direction, are its *bodies*.
2. Dynamic programming gives them consecutive labels that agree best with those that they have.
3. The rest is cut at its necks, and each part goes with a body by a minimum cut.

Specks that this leaves are repaired like any others, with the bodies pinned.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget
from csp_iu.graphs import grouped, pack_pairs
from csp_iu.language import ObjectBound, Rule, Succession
from csp_iu.network import Network
from csp_iu.repairing.bodies import Bodies, bodies_of
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene.borders import distinct_pairs
from csp_iu.scene.lobes import Structure
from csp_iu.scene.sizes import usual_spacing
from csp_iu.solvers.optimise import optimise

# A neck parts two parts if it is less deep than this share of the shallower.
_NECK_OF_PARTS = 0.9
# The minimum cut counts faces. One where the labels already differ costs this share.
_OLD_BORDER = 0.35
# It also charges each part by its volume, in slabs as thick as a body's radius: for a label that
# its own does not stand for, which is less for a fragment with no body, and for each radius by
# which its body is further than the nearest. These three were fitted to faults planted in spines.
_INERTIA, _INERTIA_OF_FRAGMENTS, _DISTANCE = 0.6, 0.1, 0.2
_FAR = 8.0  # in radii; no distance counts for more
# A label that holds this share of a body may stand for that body elsewhere at no cost.
_MIXED = 0.25
_EFFORT = 2.0


class MissingLevelError(Exception):
    """No lawful mask would be right: it would invent the level, or misname all beyond it."""

    def __init__(self, rule: Rule, names: list[str]) -> None:
        super().__init__(
            f"There is an empty place for {' and '.join(names)}, which the mask lacks."
        )
        self.rule = rule


def renumbered(given: JudgedMask, budget: Budget) -> JudgedMask:
    """This very mask, if no hard order is broken or it has no bodies."""
    for rule in given.kb.rules:
        is_broken = rule.is_hard and any(part in given.offences for part in rule.parts)
        for part in rule.parts if is_broken else ():
            match part.shape:
                case ObjectBound(measure=Succession(order=order, side=side)):
                    labels = np.array([each.indices[0] for each in order])
                    given = _Renumbering(given, labels, side).mask(rule, budget)
    return given


class _Renumbering:
    def __init__(self, given: JudgedMask, labels: Ints, side: str) -> None:
        graph, self._given, self._labels, self._side = given.context.graph, given, labels, side
        rank_of = np.full(len(given.kb.labels), -1)
        rank_of[labels] = np.arange(len(labels))
        self._structure = Structure.of(graph, rank_of[given.labels] >= 0, usual_spacing(graph))
        self._ranks = rank_of[given.labels][self._structure.region]

    def mask(self, rule: Rule, budget: Budget) -> JudgedMask:
        given, end = self._given, self._given.context.graph.geometry.end(self._side)
        bodies = bodies_of(self._structure, self._ranks, len(self._labels), end)
        if not len(bodies.radii):
            return given
        is_present = np.bincount(self._ranks, minlength=len(self._labels)) > 0
        if len(missing := bodies.missing(self._structure, end, is_present)):
            raise MissingLevelError(
                rule, [given.kb.label_names[each] for each in self._labels[missing]]
            )
        ranks = bodies.ranks(is_present)
        bodies, ranks = bodies.among(ranks >= 0), ranks[ranks >= 0]
        if (bodies.shares[np.arange(len(ranks)), ranks] < 1).any():
            given = self._painted(self._shared_out(bodies, ranks, budget))
        return replace(given, pins=self._pins(given, bodies, self._labels[ranks]))

    def _painted(self, ranks: Ints) -> JudgedMask:
        given, cells = self._given, self._structure.cells
        before, after = self._labels[self._ranks], self._labels[ranks]
        is_free = np.isfinite(given.kb.prices[before, after])
        is_free &= ~given.is_pinned(cells)
        mask = given.mask.copy()
        mask.ravel()[cells[is_free]] = after[is_free]
        return replace(given, mask=mask)

    def _pins(self, mask: JudgedMask, bodies: Bodies, labels: Ints) -> dict[int, Ints]:
        """A pixel of each body too, so that no later step erases one to mend the order."""
        pins, core = dict(mask.pins), np.flatnonzero(bodies.of_pixel >= 0)
        _, first = np.unique(bodies.of_pixel[core], return_index=True)
        cells = self._structure.cells[core[first]]
        is_free = (mask.mask.ravel()[cells] == labels) & (mask.targets.at(cells) < 0)
        for cell, label in zip(cells[is_free], labels[is_free].tolist(), strict=True):
            pins[label] = np.append(pins.get(label, cells[:0]), cell)
        return pins

    def _shared_out(self, bodies: Bodies, ranks: Ints, budget: Budget) -> Ints:
        """Each pixel's new rank."""
        structure, width = self._structure, len(self._labels)
        first, part = self._parts(bodies)
        old, body = self._ranks[first], bodies.of_pixel[first]
        pairs, areas = _contacts(structure, part)
        sizes = np.bincount(part)
        places = (
            np.bincount(part, structure.position(axis)) for axis in range(len(structure.shape))
        )
        remoteness = np.full((len(first), width), _FAR)
        paths = _path_lengths(np.column_stack(list(places)) / sizes[:, None], pairs, body)
        remoteness[:, ranks] = np.minimum(paths / bodies.radii.mean(), _FAR)
        remoteness -= remoteness.min(axis=1, keepdims=True)
        support, radii = _support(bodies, ranks)
        region = structure.region[first]
        inertia = np.where(np.isin(region, region[body >= 0]), _INERTIA, _INERTIA_OF_FRAGMENTS)
        rates = inertia[:, None] * (1 - support[old]) + _DISTANCE * remoteness
        unary = rates * (sizes * structure.spacing.prod() / radii[old])[:, None]
        # A rank with no body, such as a sliver at the scan's edge, has nothing else to go by.
        lone = support[:, ranks].sum(axis=1)[old] == 0
        unary[lone] = np.where(support[old[lone]], 0, np.inf)
        unary[body >= 0] = np.where(ranks[body[body >= 0], None] == np.arange(width), 0, np.inf)
        weights = areas * np.where(np.equal(*old[pairs.T]), 1, _OLD_BORDER)
        network = Network.from_arrays(unary, pairs, 1 - np.eye(width)[None], weights=weights)
        labels = optimise(network, budget.with_effort(_EFFORT)).labels
        return np.asarray((unary.argmin(axis=1) if labels is None else labels)[part])

    def _parts(self, bodies: Bodies) -> tuple[Ints, Ints]:
        """Each part's first pixel, and each pixel's part. None crosses a neck or an old border."""
        structure, side = self._structure, bodies.radii.mean()
        cells = (structure.position(axis) // side for axis in range(len(structure.shape)))
        part = structure.lobes(_NECK_OF_PARTS)
        for key in (structure.region, bodies.of_pixel + 1, *cells):
            packed = pack_pairs(part, key.astype(np.int64))
            _, first, part = np.unique(packed, return_index=True, return_inverse=True)
        return first, part


def _support(bodies: Bodies, ranks: Ints) -> tuple[Floats, Floats]:
    """(old rank, new rank): how far one may stand for the other. Also each old rank's radius.

    A rank with no body moves as the nearest that has one.
    """
    every, usual = np.arange(bodies.shares.shape[1]), bodies.usual
    support = np.zeros((len(every), len(every)))
    support[:, ranks] = np.minimum(bodies.shares.T / _MIXED, 1)
    tie_break = (ranks - ranks.mean()) / (2 * len(every))
    nearest = np.abs(every[:, None] - usual - tie_break).argmin(axis=1)
    moved = (every + (ranks - usual)[nearest]).clip(0, every[-1])
    is_lost = support.max(axis=1) < 1
    support[is_lost, moved[is_lost]] = 1
    return support, bodies.radii[nearest]


def _contacts(structure: Structure, part: Ints) -> tuple[Ints, Floats]:
    """The pairs of parts that touch, and the area between them."""
    pairs, areas = [], []
    for axis, step in enumerate(structure.spacing):
        faces = part[np.column_stack(structure.faces(axis))]
        pairs.append(faces[faces[:, 0] != faces[:, 1]])
        areas.append(np.full(len(pairs[-1]), structure.spacing.prod() / step))
    distinct, which = distinct_pairs(*np.concatenate(pairs).T)
    return distinct, np.bincount(which, np.concatenate(areas)).astype(np.float64)


def _path_lengths(centres: Floats, pairs: Ints, body: Ints) -> Floats:
    """(parts, bodies): the shortest way to each body's core within the structure."""
    steps = np.linalg.norm(np.subtract(*centres[pairs.T]), axis=1) + np.finfo(np.float32).eps
    graph = csr_array((steps, tuple(pairs.T)), shape=(len(centres),) * 2)
    cores = grouped(np.flatnonzero(body >= 0), body[body >= 0])
    return np.column_stack([dijkstra(graph, False, core, min_only=True) for core in cores])
