"""The third-order Markov mesh of Abend, Harley and Kanal.

Given all that comes before it in raster order, a pixel depends only on three parents: the pixels
to its left, above it, and above to its left. An image's probability is the product of these
conditionals, and given all other pixels one depends on no more than its eight neighbours.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.context.situation import Estimate, Situation
from csp_iu.context.transitions import log_confidence
from csp_iu.jit import kernel
from csp_iu.scene import RegionGraph

_ORDER = 3
_MOST_STATES = 40  # The table grows with the fourth power.


def mesh_parents(graph: RegionGraph) -> Ints:
    """(regions, 3): the earlier regions on which each depends, or -1.

    They lie left of, above, and above to the left of its first pixel. With no pixels, they are its
    earlier neighbours of the longest borders.
    """
    if graph.shape is not None:
        graph.geometry.require_plane("a Markov mesh")
        row, column = np.divmod(graph.first_pixels, graph.shape[1])
        padded = np.pad(graph.region_map, ((1, 0), (1, 0)), constant_values=-1)
        rows, columns = np.add.outer(row, [1, 0, 0]), np.add.outer(column, [0, 1, 0])
        return np.asarray(padded[rows, columns], np.int64)
    borders = graph.borders
    earlier, later = borders.pairs[np.lexsort((-borders.length, borders.pairs[:, 1]))].T
    rank = np.arange(len(later)) - np.searchsorted(later, later)
    kept = rank < _ORDER
    parents = np.full((len(graph), _ORDER), -1, np.int64)
    parents[later[kept], rank[kept]] = earlier[kept]
    return parents


@dataclass(frozen=True, eq=False)
class MarkovMesh:
    """`log_table[left, above, diagonal, state]`. A missing parent has the last index."""

    log_table: Floats

    @classmethod
    def fit(cls, samples: Ints, parents: Ints, states: int, pseudocount: float = 20.0) -> Self:
        """Count the states in `samples` (..., regions).

        Each combination of parents gets `pseudocount` more observations, spread as the mean of
        what its three parents predict alone, so that a rare one does not vouch for itself.
        """
        shape = (*(states + 1,) * _ORDER, states)
        cells = np.ravel_multi_index(_families(samples, parents), shape, mode="wrap")
        counts = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)
        alone = [
            _normalised(counts.sum(axis=others, keepdims=True) + 1 / states)
            for others in ((1, 2), (0, 2), (0, 1))
        ]
        fallback = (alone[0] + alone[1] + alone[2]) / _ORDER
        return cls(np.log(_normalised(counts + pseudocount * fallback)))

    def log_likelihood(self, samples: Ints, parents: Ints) -> Floats:
        """The log probability of each of `samples` (..., regions)."""
        return np.asarray(self.log_table[_families(samples, parents)].sum(axis=-1))


def _families(samples: Ints, parents: Ints) -> tuple[Ints, ...]:
    """The states of each region's three parents, or -1, and its own."""
    samples = samples.astype(np.int64)
    return (*(np.where(each < 0, -1, samples[..., each]) for each in parents.T), samples)


def _normalised(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


class _Family(NamedTuple):
    """Region i has a part in the conditionals of `dependants[starts[i]:starts[i + 1]]`."""

    parents: Ints
    starts: Ints
    dependants: Ints


def markov_mesh(
    situation: Situation, *, strength: float = 8.0, pseudocount: float = 20.0, iterations: int = 100
) -> Estimate:
    """Fit a mesh to the plan, then give each region in turn its most probable label given the rest.

    The history holds the share of the regions that each sweep changed.
    """
    plan, parents = situation.plan, mesh_parents(situation.graph)
    # The rarest labels share the last state, and only their confidences tell them apart.
    commonest_first = np.argsort(-situation.confidence.sum(axis=0), kind="stable")
    state_of = np.minimum(np.argsort(commonest_first), _MOST_STATES - 1)
    mesh = MarkovMesh.fit(state_of[plan], parents, int(state_of.max()) + 1, pseudocount)
    sweeps = _sweeps(situation, strength * mesh.log_table, state_of, _family(parents))
    return situation.iterate(sweeps, iterations)


def _family(parents: Ints) -> _Family:
    count = len(parents)
    regions = np.arange(count)[:, None]
    members = np.hstack([parents, regions])
    member, dependants = np.divmod(np.unique((members * count + regions)[members >= 0]), count)
    return _Family(parents, np.searchsorted(member, np.arange(count + 1)), dependants)


def _sweeps(
    situation: Situation, table: Floats, state_of: Ints, family: _Family
) -> Iterator[tuple[Ints, float]]:
    own, labels = np.ascontiguousarray(log_confidence(situation)), situation.plan
    # The entry at the end is what the parent -1 finds.
    states = np.append(state_of[labels], -1)
    while True:
        before, labels = labels, labels.copy()
        for start, stop in situation.slices(len(labels), (_ORDER + 1) ** 2 * len(state_of)):
            _sweep(own, table, state_of, family, start, stop, states, labels)
        yield labels, float((labels != before).mean())


@kernel
def _sweep(
    own: Floats,
    table: Floats,
    state_of: Ints,
    family: _Family,
    start: int,
    stop: int,
    states: Ints,
    labels: Ints,
) -> None:
    parents, starts, dependants = family
    for region in range(start, stop):
        best, best_score = labels[region], -np.inf
        for label in range(len(state_of)):
            states[region] = state_of[label]
            score = own[region, label]
            for place in range(starts[region], starts[region + 1]):
                each = dependants[place]
                left, above = states[parents[each, 0]], states[parents[each, 1]]
                score += table[left, above, states[parents[each, 2]], states[each]]
            if score > best_score or (score == best_score and label == labels[region]):
                best, best_score = label, score
        labels[region], states[region] = best, state_of[best]
