"""Which body each part of a structure goes with, such as the arches and processes of a spine.

The structure is cut at its necks, and a minimum cut shares out the parts. It is then made again, so
that each body has its parts where its neighbours have theirs.
"""

import numpy as np
from scipy.ndimage import binary_dilation
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.budget import Budget
from csp_iu.graphs import grouped, pack_pairs
from csp_iu.network import Network
from csp_iu.repairing.bodies import Bodies, means
from csp_iu.scene.borders import distinct_pairs
from csp_iu.scene.lobes import Structure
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
# What a part pays, by its volume again, for a place that is unlike those of the bodies round it.
# They are this many on either side. Each pass has better ones to go by than the last.
_UNLIKENESS, _MODELS, _PASSES = 1.5, 2, 2
# A loose piece is an island if the bodies round it have less than this where it lies.
_ISLAND = 0.15
_PARTS_AT_A_PLACE = 4  # the nearest, which speak for it
_EFFORT = 2.0


class Attachments:
    """`places` and `old` have each pixel's place and rank, and `ranks` each body's new rank."""

    def __init__(
        self, structure: Structure, places: Floats, old: Ints, bodies: Bodies, ranks: Ints
    ) -> None:
        self._structure, self._bodies, self._ranks = structure, bodies, ranks
        self._first, self._part_of = _parts(structure, bodies)
        self._old, self._body = old[self._first], bodies.of_pixel[self._first]
        self._pairs, self._areas = _contacts(structure, self._part_of)
        self._sizes, self._centres = np.bincount(self._part_of), means(self._part_of, places)

    def new_ranks(self, budget: Budget) -> Ints:
        """Of each pixel. An island keeps its own, since a new one would get it joined."""
        support, radii = _support(self._bodies, self._ranks)
        slabs = (self._sizes * self._structure.spacing.prod() / radii[self._old])[:, None]
        costs = self._rates(support) * slabs
        new = self._cut(costs, budget)
        for _ in range(_PASSES):
            likeness, presence = self._likeness(new)
            new = self._cut(costs + _UNLIKENESS * slabs * (1 - likeness), budget)
        fit = (likeness * presence)[np.arange(len(new)), new]
        return np.asarray(np.where(self._islands(fit), self._old, new)[self._part_of])

    def _rates(self, support: Floats) -> Floats:
        """(parts, ranks): what a part pays by its volume, for its old label and its distance."""
        old, body, ranks = self._old, self._body, self._ranks
        remoteness = np.full((len(old), len(support)), _FAR)
        remoteness[:, ranks] = np.minimum(self._path_lengths() / self._bodies.radii.mean(), _FAR)
        remoteness -= remoteness.min(axis=1, keepdims=True)
        region = self._structure.region[self._first]
        inertia = np.where(np.isin(region, region[body >= 0]), _INERTIA, _INERTIA_OF_FRAGMENTS)
        rates = inertia[:, None] * (1 - support[old]) + _DISTANCE * remoteness
        # A rank with no body, such as a sliver at the scan's edge, has nothing else to go by.
        lone = support[:, ranks].sum(axis=1)[old] == 0
        rates[lone] = np.where(support[old[lone]], 0, np.inf)
        # Far from any fault, what is joined to its own body stays with it.
        is_wrong = self._bodies.shares[np.arange(len(ranks)), ranks] < 1
        is_quiet = ~binary_dilation(is_wrong, iterations=_MODELS)
        stays = np.isin(region, region[(body >= 0) & is_quiet[body]])
        rates[stays] = np.where(old[stays, None] == np.arange(len(support)), 0, np.inf)
        is_own = ranks[body[body >= 0], None] == np.arange(len(support))
        rates[body >= 0] = np.where(is_own, 0, np.inf)
        return np.asarray(rates)

    def _cut(self, costs: Floats, budget: Budget) -> Ints:
        weights = self._areas * np.where(np.equal(*self._old[self._pairs.T]), 1, _OLD_BORDER)
        potts = 1 - np.eye(costs.shape[1])[None]
        network = Network.from_arrays(costs, self._pairs, potts, weights=weights)
        labels = optimise(network, budget.with_effort(_EFFORT)).labels
        return np.asarray(costs.argmin(axis=1) if labels is None else labels)

    def _likeness(self, new: Ints) -> tuple[Floats, Floats]:
        """(parts, ranks) twice, from the place that a part would have beside the bodies round each.

        The first is how far they own what is nearest to it, and the second how near that is.
        """
        bodies, ranks, tree = self._bodies, self._ranks, KDTree(self._centres)
        likeness, presence = np.zeros((2, len(new), bodies.shares.shape[1]))
        nearest = range(1, min(_PARTS_AT_A_PLACE, len(new)) + 1)
        for body, rank in enumerate(ranks):
            near = np.flatnonzero(np.abs(new - rank) <= 1)
            models = np.flatnonzero((np.abs(ranks - rank) <= _MODELS) & (ranks != rank))
            for model in models:
                places = self._centres[near] + bodies.centres[model] - bodies.centres[body]
                distances, found = tree.query(places, nearest)
                nearness = np.exp(-((distances / bodies.radii[body]) ** 2))
                votes = self._sizes[found] * nearness
                owned = (votes * (new[found] == ranks[model])).sum(axis=1)
                likeness[near, rank] += owned / (votes.sum(axis=1) + 1) / len(models)
                presence[near, rank] += nearness[:, 0] ** 2 / len(models)
        return likeness, presence

    def _islands(self, fit: Floats) -> Bools:
        """The parts of the pieces that touch no body, and fit ill on the whole."""
        _, piece = connected_components(self._graph(self._areas), directed=False)
        is_unfit = np.bincount(piece, self._sizes * (fit - _ISLAND)) < 0
        return np.asarray(is_unfit[piece] & ~np.isin(piece, piece[self._body >= 0]))

    def _path_lengths(self) -> Floats:
        """(parts, bodies): the shortest way to each body's core within the structure."""
        steps = np.linalg.norm(np.subtract(*self._centres[self._pairs.T]), axis=1)
        graph, body = self._graph(steps + np.finfo(np.float32).eps), self._body
        cores = grouped(np.flatnonzero(body >= 0), body[body >= 0])
        return np.column_stack([dijkstra(graph, False, core, min_only=True) for core in cores])

    def _graph(self, weights: Floats) -> csr_array:
        return csr_array((weights, tuple(self._pairs.T)), shape=(len(self._sizes),) * 2)


def _parts(structure: Structure, bodies: Bodies) -> tuple[Ints, Ints]:
    """Each part's first pixel, and each pixel's part. None crosses a neck or an old border."""
    side = bodies.radii.mean()
    cells = (structure.position(axis) // side for axis in range(len(structure.shape)))
    part = structure.lobes(_NECK_OF_PARTS)
    for key in (structure.region, bodies.of_pixel + 1, *cells):
        packed = pack_pairs(part, key.astype(np.int64))
        _, first, part = np.unique(packed, return_index=True, return_inverse=True)
    return first, part


def _support(bodies: Bodies, ranks: Ints) -> tuple[Floats, Floats]:
    """(old rank, new rank): how far one may stand for the other. Also each old rank's radius.

    A rank with no body may stay, or move as the nearest that has one.
    """
    every, usual = np.arange(bodies.shares.shape[1]), bodies.usual
    support = np.zeros((len(every), len(every)))
    # A label from far away is an island in the body, and stands for none of the rest.
    is_near = np.abs(every[:, None] - usual) <= _MODELS
    support[:, ranks] = np.minimum(bodies.shares.T / _MIXED, 1) * is_near
    tie_break = (ranks - ranks.mean()) / (2 * len(every))
    nearest = np.abs(every[:, None] - usual - tie_break).argmin(axis=1)
    moved = (every + (ranks - usual)[nearest]).clip(0, every[-1])
    is_lost = support.max(axis=1) < 1
    support[is_lost, moved[is_lost]] = support[is_lost, every[is_lost]] = 1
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
