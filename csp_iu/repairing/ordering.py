"""Renumbering a group that is out of order, such as the vertebrae of a spine.

The fewest changed pixels would obey `in order` to the letter, with one label on two bodies and
another on a crumb. So the structure is counted instead:

1. Its thickest lobes, in a line along the order's direction, are its *bodies*.
2. Dynamic programming gives them consecutive labels that agree best with those that they have.
3. The rest is cut at its necks, and each part goes with a body by a minimum cut.

Specks that this leaves are repaired like any others.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.budget import Budget
from csp_iu.graphs import grouped, pack_pairs
from csp_iu.language import ObjectBound, Succession
from csp_iu.network import Network
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene.borders import distinct_pairs
from csp_iu.scene.lobes import Structure
from csp_iu.scene.sizes import usual_spacing
from csp_iu.solvers.optimise import optimise

# A neck parts two lobes, or two parts, if it is less deep than this share of the shallower.
_NECK_OF_LOBES, _NECK_OF_PARTS = 0.6, 0.9
# A lobe's core is what lies this deep in it, as a share of its radius.
_CORE = 0.5
# A core that runs on for this many radii is several bodies with no neck, so its labels part it.
_FUSED = 2.2
# A body is at least this thick, beside the thickest lobe of its own or a neighbouring label.
_BODY = 0.7
# In pixels of radius. What is thinner has no shape to go by.
_THINNEST = 2.0
# Cores within this many radii of each other may lie side by side, and not in line.
_BESIDE = 5.0
# In bodies that change label: the cost of leaving out a body that stands in line, or beside
# another, and of leaving out a label where there is room for a body that was not found.
_SKIP_IN_LINE, _SKIP_BESIDE, _SKIP_LABEL = 100.0, 0.1, 0.5
_ROOM_FOR_ANOTHER = 1.6  # of the usual step between bodies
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


def renumbered(given: JudgedMask, budget: Budget) -> JudgedMask:
    """This very mask, if no hard order is broken or no renumbering is called for."""
    for rule in given.kb.rules:
        is_broken = rule.is_hard and any(part in given.offences for part in rule.parts)
        for part in rule.parts if is_broken and not rule.shape.is_filtered else ():
            match part.shape:
                case ObjectBound(measure=Succession(order=order, side=side)):
                    labels = np.array([each.indices[0] for each in order])
                    given = _Renumbering(given, labels, side).mask(budget)
    return given


@dataclass(frozen=True, eq=False)
class _Bodies:
    """In order along the direction. A rank is a label's place in the order."""

    of_pixel: Ints  # the body whose core holds each pixel of the structure, or -1
    shares: Floats  # (bodies, ranks) of its core
    centres: Floats  # (bodies, ndim), with the direction first
    radii: Floats

    @cached_property
    def is_beside(self) -> Bools:
        """(bodies, bodies): whether the first lies beside the second, which is thicker."""
        offsets = self.centres[:, None] - self.centres
        along, apart = np.abs(offsets[..., 0]), np.linalg.norm(offsets, axis=2)
        is_thinner = np.argsort(np.argsort(self.radii))[:, None] < np.argsort(
            np.argsort(self.radii)
        )
        is_level = (2 * along**2 < apart**2) | (along < self.radii)
        return np.asarray(is_thinner & is_level & (apart < _BESIDE * self.radii))

    def among(self, kept: Bools) -> "_Bodies":
        numbers = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return _Bodies(
            numbers[self.of_pixel], self.shares[kept], self.centres[kept], self.radii[kept]
        )

    def ranks(self) -> Ints:
        """The cheapest consecutive ranks, with -1 for a body that is left out."""
        count, width = self.shares.shape
        usual = self.shares.argmax(axis=1)
        is_doubtful = self.is_beside.any(axis=1) & (
            self.radii < _greatest(usual, self.radii)[usual]
        )
        skips = np.append(0, np.cumsum(np.where(is_doubtful, _SKIP_BESIDE, _SKIP_IN_LINE)))
        steps = np.linalg.norm(self.centres[:, None] - self.centres, axis=2)
        step = np.median(np.diag(steps, 1) / self.radii[1:]) if count > 1 else np.inf
        costs = np.repeat(skips[:-1, None], width, axis=1)  # if each is the first that is kept
        sources = np.full((count, width, 2), -1)
        for body in range(count):
            for earlier in range(body):
                has_room = (
                    steps[earlier, body]
                    > _ROOM_FOR_ANOTHER * step * self.radii[[earlier, body]].max()
                )
                for jump in (1, 2)[: 1 + has_room]:
                    offered = (
                        costs[earlier, :-jump]
                        + skips[body]
                        - skips[earlier + 1]
                        + _SKIP_LABEL * (jump - 1)
                    )
                    better = np.flatnonzero(offered < costs[body, jump:])
                    costs[body, better + jump] = offered[better]
                    sources[body, better + jump] = np.column_stack(
                        [np.full(len(better), earlier), better]
                    )
            costs[body] += 1 - self.shares[body]
        totals = costs + (skips[-1] - skips[1:])[:, None]
        ranks, (body, rank) = np.full(count, -1), divmod(int(totals.argmin()), width)
        while body >= 0:
            ranks[body], (body, rank) = rank, sources[body, rank]
        return ranks


class _Renumbering:
    def __init__(self, given: JudgedMask, labels: Ints, side: str) -> None:
        graph, self._given, self._labels, self._side = given.context.graph, given, labels, side
        rank_of = np.full(len(given.kb.labels), -1)
        rank_of[labels] = np.arange(len(labels))
        self._structure = Structure.of(graph, rank_of[given.labels] >= 0, usual_spacing(graph))
        self._ranks = rank_of[given.labels][self._structure.region]

    def mask(self, budget: Budget) -> JudgedMask:
        given, bodies = self._given, self._bodies()
        if not len(bodies.radii):
            return given
        ranks = bodies.ranks()
        bodies, ranks = bodies.among(ranks >= 0), ranks[ranks >= 0]
        if (bodies.shares[np.arange(len(ranks)), ranks] == 1).all():
            return given
        before, after = (
            self._labels[self._ranks],
            self._labels[self._shared_out(bodies, ranks, budget)],
        )
        is_free = np.isfinite(given.kb.prices[before, after])
        is_free &= ~np.isin(self._structure.cells, np.concatenate([[], *given.pins.values()]))
        mask = given.mask.copy()
        mask.ravel()[self._structure.cells[is_free]] = after[is_free]
        return replace(given, mask=mask)

    def _bodies(self) -> _Bodies:
        structure, width = self._structure, len(self._labels)
        axis, end = self._given.context.graph.geometry.end(self._side)
        peaks = structure.lobes(_NECK_OF_LOBES)
        radius = structure.depth[peaks]
        core = np.flatnonzero((structure.depth >= _CORE * radius) & (radius >= _THINNEST))
        axes = [axis, *(each for each in range(len(structure.shape)) if each != axis)]
        places = np.column_stack([structure.position(each)[core] for each in axes])
        places[:, 0] *= -1 if end else 1
        _, lobe = np.unique(peaks[core], return_inverse=True)
        spans = _greatest(lobe, places[:, 0]) + _greatest(lobe, -places[:, 0])
        is_fused = spans[lobe] > _FUSED * radius[core]
        _, body = np.unique(lobe * width + is_fused * self._ranks[core], return_inverse=True)
        sizes = np.bincount(body)
        centres = np.array([np.bincount(body, each) / sizes for each in places.T]).T.reshape(
            -1, len(axes)
        )
        order = np.argsort(centres[:, 0], kind="stable")
        of_pixel = np.full(len(structure), -1)
        of_pixel[core] = np.argsort(order)[body]
        counts = np.bincount(body * width + self._ranks[core], minlength=len(sizes) * width)
        shares = counts.reshape(-1, width) / sizes[:, None]
        # A crumb of another label in a fused core is deep too, but small.
        ball = (sizes * structure.spacing.prod()) ** (1 / len(axes))
        radii = np.minimum(_greatest(body, structure.depth[core]), ball)
        found = _Bodies(of_pixel, shares[order], centres[order], radii[order])
        usual = found.shares.argmax(axis=1)
        is_near = np.abs(usual[:, None] - usual) <= 1
        found = found.among(found.radii >= _BODY * (is_near * found.radii).max(axis=1, initial=0))
        usual = found.shares.argmax(axis=1)
        return found.among(~(found.is_beside & (usual[:, None] == usual)).any(axis=1))

    def _shared_out(self, bodies: _Bodies, ranks: Ints, budget: Budget) -> Ints:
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
        is_bodiless = ~np.isin(old, bodies.shares.argmax(axis=1)) & ~np.isin(
            support[old].argmax(axis=1), ranks
        )
        remoteness[is_bodiless] = 0
        region = structure.region[first]
        inertia = np.where(np.isin(region, region[body >= 0]), _INERTIA, _INERTIA_OF_FRAGMENTS)
        rates = inertia[:, None] * (1 - support[old]) + _DISTANCE * remoteness
        unary = rates * (sizes * structure.spacing.prod() / radii[old])[:, None]
        unary[body >= 0] = np.where(ranks[body[body >= 0], None] == np.arange(width), 0, np.inf)
        weights = areas * np.where(np.equal(*old[pairs.T]), 1, _OLD_BORDER)
        network = Network.from_arrays(unary, pairs, 1 - np.eye(width)[None], weights=weights)
        labels = optimise(network, budget.with_effort(_EFFORT)).labels
        return np.asarray((unary.argmin(axis=1) if labels is None else labels)[part])

    def _parts(self, bodies: _Bodies) -> tuple[Ints, Ints]:
        """Each part's first pixel, and each pixel's part. None crosses a neck or an old border."""
        structure, side = self._structure, bodies.radii.mean()
        cells = (structure.position(axis) // side for axis in range(len(structure.shape)))
        part = structure.lobes(_NECK_OF_PARTS)
        for key in (
            structure.region,
            bodies.of_pixel + 1,
            *(each.astype(np.int64) for each in cells),
        ):
            _, first, part = np.unique(
                pack_pairs(part, key), return_index=True, return_inverse=True
            )
        return first, part


def _support(bodies: _Bodies, ranks: Ints) -> tuple[Floats, Floats]:
    """(old rank, new rank): how far one may stand for the other. Also each old rank's radius.

    A rank with no body moves as the nearest that has one.
    """
    every, usual = np.arange(bodies.shares.shape[1]), bodies.shares.argmax(axis=1)
    support = np.zeros((len(every), len(every)))
    support[:, ranks] = np.minimum(bodies.shares.T / _MIXED, 1)
    nearest = np.abs(every[:, None] - usual).argmin(axis=1)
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


def _greatest(groups: Ints, values: Floats | Singles) -> Floats:
    greatest = np.full(groups.max(initial=-1) + 1, -np.inf)
    np.maximum.at(greatest, groups, values)
    return greatest
