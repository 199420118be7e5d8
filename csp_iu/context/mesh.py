"""The third-order Markov mesh of Abend, Harley and Kanal.

Given all that comes before it in raster order, a pixel depends only on three parents: the pixels
to its left, above it, and above to its left. An image's probability is the product of these
conditionals, and given all other pixels one depends on no more than its eight neighbours.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple, Self

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.context.methods import Estimate, Iterations, MethodInput, Strength
from csp_iu.graphs import pack_pairs, starts_of, unpack_pairs
from csp_iu.jit import kernel
from csp_iu.registry import Span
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

        Each combination of parents gets `pseudocount` more observations, so that a rare one is
        not overfitted. They follow the mean of what each of the three parents predicts alone.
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
    """Region i occurs in the conditionals of `dependants[starts[i]:starts[i + 1]]`."""

    parents: Ints
    starts: Ints
    dependants: Ints


def markov_mesh(
    given: MethodInput,
    *,
    strength: Strength = 8.0,
    pseudocount: Annotated[float, Span(0.001, 1_000_000)] = 20.0,
    iterations: Iterations = 100,
) -> Estimate:
    """Fit a mesh to the plan, then give each region in turn its most probable label given the rest.

    The history holds the share of the regions that each sweep changed.
    """
    plan, parents = given.plan, mesh_parents(given.graph)
    # The rarest labels share the last state, and only their confidences tell them apart.
    commonest_first = np.argsort(-given.confidence.sum(axis=0), kind="stable")
    state_of = np.minimum(np.argsort(commonest_first), _MOST_STATES - 1)
    mesh = MarkovMesh.fit(state_of[plan], parents, int(state_of.max()) + 1, pseudocount)
    states = np.append(state_of[plan], -1)  # The entry at the end is what the parent -1 finds.
    table = strength * mesh.log_table
    sweep = partial(_sweep, given.log_confidence, table, state_of, _family(parents), states)
    return given.iterate(given.sweeps(sweep, (_ORDER + 1) ** 2 * len(state_of)), iterations)


def _family(parents: Ints) -> _Family:
    regions = np.arange(len(parents))[:, None]
    members = np.hstack([parents, regions])
    member, dependants = unpack_pairs(np.unique(pack_pairs(members, regions)[members >= 0]))
    return _Family(parents, starts_of(np.bincount(member)), dependants)


@kernel
def _sweep(
    own: Floats,
    table: Floats,
    state_of: Ints,
    family: _Family,
    states: Ints,
    start: int,
    stop: int,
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
