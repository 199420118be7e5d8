"""Markov models on a chain or a tree of regions. The optimiser finds their best labelling."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

from csp_iu.arrays import Floats, Ints
from csp_iu.context.situation import Estimate, Situation
from csp_iu.context.transitions import adjacency, joint_probability, log_affinity, log_confidence
from csp_iu.network import Network
from csp_iu.scene import RegionGraph
from csp_iu.solvers.optimise import optimise


def hilbert_chain(
    situation: Situation, *, strength: float = 4.0, transitions: Floats | None = None
) -> Estimate:
    """A first-order Markov chain along a Hilbert curve."""
    joint = joint_probability(situation, transitions)
    return _most_probable(situation, hilbert_links(situation.graph), joint, strength)


def dependence_tree(
    situation: Situation, *, strength: float = 4.0, transitions: Floats | None = None
) -> Estimate:
    """A Markov tree over the borders of greatest mutual information, after Chow and Liu."""
    joint = joint_probability(situation, transitions)
    return _most_probable(situation, tree_links(situation, joint), joint, strength)


def hilbert_links(graph: RegionGraph) -> Ints:
    """(k, 2): regions that follow one another on the curve, and touch.

    Regions with no pixels follow one another as they are listed.
    """
    if graph.shape is None:
        order = np.arange(len(graph))
    else:
        graph.geometry.require_plane("this method")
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


def tree_links(situation: Situation, joint: Floats) -> Ints:
    """(k, 2): the spanning forest of the borders with the most information across them.

    One scene has one sample of each border, so its information is pointwise: the log of the mean
    of P(x, y) / (P(x) P(y)), with x and y drawn from the confidences round either region.
    """
    count, touching = len(situation.graph), adjacency(situation, 8)
    local = situation.confidence + touching @ situation.confidence
    local /= local.sum(axis=1, keepdims=True) * joint.sum(axis=1)
    first, second = situation.graph.borders.pairs.T
    dependence = np.einsum("ex,ex->e", (local @ joint)[first], local[second])
    # Only the order matters, and SciPy takes a distance of zero for no edge.
    distances = coo_array((1 / dependence, (first, second)), shape=(count, count))
    return np.column_stack(minimum_spanning_tree(distances.tocsr()).nonzero())


def _most_probable(situation: Situation, links: Ints, joint: Floats, strength: float) -> Estimate:
    unary, table = -log_confidence(situation), -strength * log_affinity(joint)
    solution = optimise(Network.from_arrays(unary, links, table[None]), situation.budget)
    return Estimate(solution.labels, interrupted=solution.interrupted)
