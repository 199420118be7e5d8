"""Markov models of neighbouring labels: contextual Bayes, a Hilbert chain and a dependence tree.

All that they know of context is how often each two labels are neighbours. They take confidences
for likelihoods. Dividing out the labels' priors instead would reward a rare label on every link,
and flood the scene with it as `strength` grows.
"""

from functools import partial
from typing import Annotated, Literal

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from csp_iu.arrays import Floats, Ints
from csp_iu.context.methods import Estimate, Iterations, MethodInput, Strength
from csp_iu.jit import kernel
from csp_iu.network import Network
from csp_iu.registry import Span
from csp_iu.scene import RegionGraph
from csp_iu.solvers.optimise import optimise

Connectivity = Literal[4, 8]
# How often each two labels are neighbours, on any scale.
Transitions = list[list[Annotated[float, Span(0, above=True)]]]

_LEAST_SHARE = 1e-100  # Keeps the logarithms finite.


def contextual_bayes(
    given: MethodInput,
    *,
    connectivity: Connectivity = 8,
    strength: Strength = 2.0,
    transitions: Transitions | None = None,
) -> Estimate:
    """The most probable label given a region's data and its neighbours' (Kittler and Föglein).

    Neighbours are independent given the region's label, so P(x) ∝ C_i(x) Π_j Σ_y P(y|x) C_j(y).
    """
    joint = joint_probability(given, transitions)
    messages = np.log(given.confidence @ (joint / joint.sum(axis=0)))
    context = _adjacency(given, connectivity) @ messages
    return Estimate(given.best(given.log_confidence + strength * context))


def recursive(
    given: MethodInput,
    *,
    connectivity: Connectivity = 8,
    strength: Strength = 2.0,
    transitions: Transitions | None = None,
    iterations: Iterations = 100,
) -> Estimate:
    """Give each region in turn the most probable label given its data and its neighbours' labels.

    Every change raises the joint probability, so the sweeps end. The history holds the share of
    the regions that each sweep changed.
    """
    agreement = strength * _log_affinity(joint_probability(given, transitions))
    starts, regions, _ = given.graph.neighbours(connectivity)
    neighbours = (starts.astype(np.int64), regions.astype(np.int64))
    sweep = partial(_sweep, given.log_confidence, agreement, neighbours, np.empty(len(agreement)))
    return given.iterate(given.sweeps(sweep, connectivity * len(agreement)), iterations)


@kernel
def _sweep(
    own: Floats,
    agreement: Floats,
    neighbours: tuple[Ints, Ints],
    scores: Floats,
    start: int,
    stop: int,
    labels: Ints,
) -> None:
    starts, regions = neighbours
    for region in range(start, stop):
        for label in range(len(scores)):
            scores[label] = own[region, label]
        for place in range(starts[region], starts[region + 1]):
            beside = labels[regions[place]]
            for label in range(len(scores)):
                scores[label] += agreement[beside, label]
        for label in range(len(scores)):
            if scores[label] > scores[labels[region]]:
                labels[region] = label


def hilbert_chain(
    given: MethodInput, *, strength: Strength = 4.0, transitions: Transitions | None = None
) -> Estimate:
    """A first-order Markov chain along a Hilbert curve."""
    joint = joint_probability(given, transitions)
    return _most_probable(given, hilbert_links(given.graph), joint, strength)


def dependence_tree(
    given: MethodInput, *, strength: Strength = 4.0, transitions: Transitions | None = None
) -> Estimate:
    """A Markov tree over the borders of greatest mutual information, after Chow and Liu."""
    joint = joint_probability(given, transitions)
    return _most_probable(given, tree_links(given, joint), joint, strength)


def hilbert_links(graph: RegionGraph) -> Ints:
    """(k, 2): regions that follow one another on the curve, and touch.

    Regions with no pixels follow one another as they are listed.
    """
    if graph.shape is None:
        order = np.arange(len(graph))
    else:
        graph.geometry.require_plane("a Hilbert chain")
        rows, columns = graph.anchor.T
        order = np.argsort(hilbert_index(columns, rows, (max(graph.shape) - 1).bit_length()))
    position = np.argsort(order)
    pairs = graph.touching_pairs(8)
    return np.asarray(pairs[np.abs(position[pairs[:, 0]] - position[pairs[:, 1]]) == 1])


def hilbert_index(x: Ints, y: Ints, levels: int) -> Ints:
    """How far each cell is along the curve that fills a square of side 2 ** levels."""
    index = np.zeros(len(x), np.int64)
    for level in reversed(range(levels)):
        half = 1 << level
        (right, x), (lower, y) = np.divmod(x, half), np.divmod(y, half)
        index = 4 * index + (3 * right ^ lower)
        # The curve enters the two upper quarters reflected in one diagonal or the other.
        reflected = np.where(right, (half - 1 - y, half - 1 - x), (y, x))
        x, y = np.where(lower, (x, y), reflected)
    return index


def tree_links(given: MethodInput, joint: Floats) -> Ints:
    """(k, 2): the spanning forest of the borders with the most information across them.

    One scene has one sample of each border, so its information is pointwise: the log of the mean
    of P(x, y) / (P(x) P(y)), with x and y drawn from the confidences round either region.
    """
    count, touching = len(given.graph), _adjacency(given, 8)
    local = given.confidence + touching @ given.confidence
    local /= local.sum(axis=1, keepdims=True) * joint.sum(axis=1)
    first, second = given.graph.borders.pairs.T
    dependence = np.einsum("ex,ex->e", (local @ joint)[first], local[second])
    # Only the order matters, and SciPy takes a distance of zero for no edge.
    distances = coo_array((1 / dependence, (first, second)), shape=(count, count))
    return np.column_stack(minimum_spanning_tree(distances.tocsr()).nonzero())


def _most_probable(given: MethodInput, links: Ints, joint: Floats, strength: float) -> Estimate:
    """The best labelling of a Markov model whose links form a forest, by the optimiser."""
    unary, table = -given.log_confidence, -strength * _log_affinity(joint)
    solution = optimise(Network.from_arrays(unary, links, table[None]), given.budget)
    return Estimate(solution.labels, interrupted=solution.interrupted)


def _adjacency(given: MethodInput, connectivity: int) -> "csr_array[np.float64]":
    """(regions, regions): 1 where two regions touch."""
    starts, regions, _ = given.graph.neighbours(connectivity)
    return csr_array((np.ones(len(regions)), regions, starts), shape=(len(starts) - 1,) * 2)


def joint_probability(given: MethodInput, transitions: Transitions | None = None) -> Floats:
    """The symmetric P(x, y) of neighbouring labels, from given counts or else the scene's own.

    The scene's counts are those expected under its confidences, plus one that is spread evenly.
    """
    if transitions is None:
        confidence = given.confidence
        expected = confidence.T @ np.asarray(_adjacency(given, 4) @ confidence)
        counts = expected + 1 / expected.size
    else:
        counts = np.array(transitions, np.float64)
    counts = np.maximum(counts / counts.max(), _LEAST_SHARE)
    return np.asarray((counts + counts.T) / (2 * counts.sum()))


def _log_affinity(joint: Floats) -> Floats:
    """log √(P(x | y) P(y | x)), for a link with no direction.

    Summed along a chain it gives the chain's log probability, but for half the prior at each end.
    """
    log_prior = np.log(joint.sum(axis=1))
    return np.asarray(np.log(joint) - (log_prior + log_prior[:, None]) / 2)
