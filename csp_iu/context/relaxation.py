"""Relaxation labelling, after Rosenfeld, Hummel and Zucker.

The next C_i(x) is C_i(x) (1 + ΔC_i(x)), normalised over x, where
ΔC_i(x) = Σ_j D_ij Σ_y δ_ij(x, y) C_j(y) and D_ij is the share of i's border that it has with j.
Since D and C each sum to 1, ΔC is 1 less the same sum over 1 - δ, which is zero wherever no rule
objects. Only those objections are added up.
"""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.context.methods import Estimate, Iterations, MethodInput
from csp_iu.graphs import pack_unordered
from csp_iu.jit import kernel
from csp_iu.registry import Span

_ROUNDING = 1e-12
_NEGLIGIBLE = 1e-18  # Most confidences soon fall below this, which is lost in rounding.


class _Borders(NamedTuple):
    """The borders on which a rule applies, each as seen from either side."""

    pairs: Ints  # (i, j)
    shares: Floats  # D_ij
    table_index: Ints  # of a table with a row for each of j's labels
    scale: Floats  # turns a cost in the table into 1 - δ, before that is capped at 2


class _Entries(NamedTuple):
    """The non-zero costs of the tables and then of their transposes, as compressed sparse rows."""

    starts: Ints  # by table × labels + row
    columns: Ints
    costs: Floats


def relaxation(
    given: MethodInput,
    *,
    iterations: Iterations = 200,
    tolerance: Annotated[float, Span(0, 1)] = 1e-4,
) -> Estimate:
    """The history holds the largest change of a confidence at each iteration."""
    steps = ((given.best(each), change) for each, change in relaxed(given))
    return given.iterate(steps, iterations, tolerance)


def relaxed(given: MethodInput) -> Iterator[tuple[Floats, float]]:
    """An endless series of the confidences after each iteration, with their largest change."""
    confidence = np.array(given.confidence, np.float64, order="C")
    borders, entries = _ruled_borders(given), _entries(given)
    while True:
        objections = np.zeros_like(confidence)
        for start, stop in given.slices(len(borders.pairs), confidence.shape[1] ** 2):
            _add_objections(borders, entries, confidence, start, stop, objections)
        support = 2 - objections
        updated = confidence * np.where(support > _ROUNDING, support, 0)
        totals = updated.sum(axis=1, keepdims=True)
        # A region whose every label is wholly opposed has nothing to go by, and stays as it is.
        updated = np.divide(updated, totals, out=confidence.copy(), where=totals > 0)
        yield updated, float(np.abs(updated - confidence).max(initial=0))
        confidence = updated


def _ruled_borders(given: MethodInput) -> _Borders:
    graph, edges = given.graph, given.rules.edges
    borders = graph.borders
    # Regions that meet only at a corner share no border, and drop out here.
    keys = pack_unordered(*edges.pairs.T), pack_unordered(*borders.pairs.T)
    _, ruled, border = np.intersect1d(*keys, assume_unique=True, return_indices=True)
    whole = graph.border_totals
    pairs, lengths = edges.pairs[ruled].astype(np.int64), graph.border_sizes[border]
    scale = 2 * edges.weights[ruled] / (lengths * (given.depth or 1.0))
    pairs, tables = np.vstack([pairs[:, ::-1], pairs]), edges.table_index[ruled].astype(np.int64)
    shares = np.tile(lengths, 2) / whole[pairs[:, 0]]
    return _Borders(pairs, shares, np.append(tables, tables + len(edges.tables)), np.tile(scale, 2))


def _entries(given: MethodInput) -> _Entries:
    labels = given.confidence.shape[1]
    tables = given.rules.edges.tables.values.reshape(-1, labels, labels)
    costs = np.concatenate([tables, tables.transpose(0, 2, 1)]).ravel()
    places = np.flatnonzero(costs)
    starts = np.searchsorted(places, np.arange(0, len(costs) + 1, labels))
    return _Entries(starts, places % labels, costs[places])


@kernel
def _add_objections(
    borders: _Borders,
    entries: _Entries,
    confidence: Floats,
    start: int,
    stop: int,
    objections: Floats,
) -> None:
    labels = confidence.shape[1]
    for border in range(start, stop):
        region, neighbour = borders.pairs[border, 0], borders.pairs[border, 1]
        share, scale = borders.shares[border], borders.scale[border]
        for label in range(labels):
            weight = share * confidence[neighbour, label]
            if weight < _NEGLIGIBLE:
                continue
            row = borders.table_index[border] * labels + label
            for entry in range(entries.starts[row], entries.starts[row + 1]):
                objection = min(2.0, scale * entries.costs[entry])
                objections[region, entries.columns[entry]] += weight * objection
