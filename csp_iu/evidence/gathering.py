"""A scene's evidence, from a method or from supplied scores, and the costs that follow from it.

A method is `(features, kb, **options)` to support (n, L) that is finite and not negative. One
whose signature ends in `**` checks its options itself. Scores coarser than the image are enlarged
by nearest pixel, and never copied.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.errors import InputError
from csp_iu.evidence.appearance import admitted_by
from csp_iu.jit import kernel
from csp_iu.language import KnowledgeBase, Method
from csp_iu.registry import Registry, checked_options, options_of
from csp_iu.scene import RegionGraph
from csp_iu.scene.region_features import Features
from csp_iu.scene.windows import strips

CONFIDENCE_FLOOR = 1e-6  # Keeps every cost finite.

EVIDENCE: Registry[Callable[..., Floats]] = Registry(
    "evidence",
    {
        "ranges": "csp_iu.evidence.appearance:ranges",
        "classifier": "csp_iu.evidence.trained:classifier",
        "clusters": "csp_iu.evidence.appearance:named_clusters",
        "scores": "csp_iu.evidence.gathering:missing_scores",
    },
)

_DEFAULT = Method("ranges")


@dataclass(frozen=True, eq=False)
class Evidence:
    """How well each label suits each region, and whether a veto forbids it. Both are (n, L).

    `support` is not normalised, so it compares between knowledge bases. If it `is_probability`,
    it serves as the confidence unchanged.
    """

    support: Floats
    admitted: Bools
    is_probability: bool = False

    @cached_property
    def confidence(self) -> Floats:
        """(n, L): each admitted label's share of the support, or equal shares if there is none."""
        if self.is_probability:
            return self.support
        support = np.where(self.admitted, self.support, 0.0)
        support = np.where(support.any(axis=1, keepdims=True), support, self.admitted)
        totals = support.sum(axis=1, keepdims=True)
        return np.asarray(support / np.where(totals > 0, totals, 1))

    def costs(self, area: Ints | Floats) -> Floats:
        """(n, L): area × −ln(confidence). All are finite, since only `admitted` forbids."""
        # Subtracting from zero avoids a cost of -0.0.
        per_pixel = 0.0 - np.log(np.maximum(self.confidence, CONFIDENCE_FLOOR))
        return np.asarray(area[:, None] * per_pixel)


def gather(features: Features, kb: KnowledgeBase, scores: NDArray[Any] | None = None) -> Evidence:
    """Evidence from `scores`, or else by the knowledge base's method. Vetoes apply to both.

    `scores` are probabilities, of pixels or voxels (..., L), or of regions (n, L).
    """
    admitted = np.column_stack([admitted_by(features, label) for label in kb.labels])
    if scores is None:
        return Evidence(_run(kb.evidence or _DEFAULT, features, kb), admitted)
    means = pool_scores(scores, features.graph) if scores.ndim > 2 else scores.astype(np.float64)
    if means.shape != admitted.shape:
        raise InputError(
            f"the scores have shape {scores.shape}, but there are {len(admitted):,} regions "
            f"and {len(kb.labels)} labels"
        )
    means[np.isnan(means).any(axis=1)] = 1 / len(kb.labels)
    return Evidence(means, admitted, is_probability=True)


def missing_scores(features: Features, kb: KnowledgeBase) -> Floats:
    """The method `scores` says that the user brings them, and so it runs only if they did not."""
    raise InputError("this knowledge base is made for your own scores; give --scores", kb.path)


def require_bands(kb: KnowledgeBase, graph: RegionGraph) -> None:
    """Refuse an image that the classifier cannot read, before a missing feature hides the cause."""
    if graph.raster is not None and kb.evidence and kb.evidence.name == "classifier":
        from csp_iu.evidence.trained import model_of

        model_of(kb)[1].describer.require_bands(graph.raster)


def _run(method: Method, features: Features, kb: KnowledgeBase) -> Floats:
    try:
        support, options = EVIDENCE[method.name], method.options
        if inspect.getfullargspec(support).varkw is None:
            options = checked_options(method.name, options, options_of(support))
    except InputError as error:
        raise (method.source.error(error.problem) if method.source else error) from None
    return support(features, kb, **options)


def best_labels(scores: NDArray[Any], shape: tuple[int, ...]) -> Ints:
    """The best label of each cell under scores (..., L): the first in a tie, and -1 at NaN."""
    labels = np.empty(scores.shape[:-1], np.int16)
    for rows in strips(labels.shape):
        best = scores[rows].argmax(axis=-1)  # NaN counts as the greatest, so it is picked.
        top = np.take_along_axis(scores[rows], best[..., None], axis=-1)[..., 0]
        labels[rows] = np.where(np.isnan(top), -1, best)
    return labels if labels.shape == shape else labels[np.ix_(*nearest_pixels(labels.shape, shape))]


def pool_scores(scores: NDArray[Any], graph: RegionGraph) -> Floats:
    """(n, L): each region's mean of scores (..., L) that are not NaN, or NaN if all are."""
    if graph.shape is None:
        raise InputError("this scene has no pixels, so its scores need a row for each region")
    *across, columns = nearest_pixels(scores.shape, graph.shape)
    lines = np.ravel_multi_index(np.ix_(*across), scores.shape[:-2]).ravel()
    by_line = np.require(scores, np.float32, ["C", "W"]).reshape(-1, *scores.shape[-2:])
    sums, counts = np.zeros((len(graph), scores.shape[-1])), np.zeros(len(graph))
    _pool(by_line, graph.runs.starts, graph.runs.region, lines, columns, sums, counts)
    return sums / np.where(counts > 0, counts, np.nan)[:, None]


def nearest_pixels(old: tuple[int, ...], new: tuple[int, ...]) -> list[Ints]:
    """Along each axis of the new shape, the cell of the old one under the centre of each."""
    return [(2 * np.arange(size) + 1) * old[axis] // (2 * size) for axis, size in enumerate(new)]


@kernel
def _pool(
    scores: Singles,
    starts: Ints,
    regions: Ints,
    lines: Ints,
    columns: Ints,
    sums: Floats,
    counts: Floats,
) -> None:
    """Run by run. `lines` and `columns` say where each of the regions' lies among the scores'."""
    for run, region in enumerate(regions):
        if region < 0:
            continue
        line, first = lines[starts[run] // len(columns)], starts[run] % len(columns)
        for column in columns[first : first + starts[run + 1] - starts[run]]:
            total = 0.0
            for label in range(scores.shape[2]):
                total += scores[line, column, label]
            if total == total:  # False for NaN.
                counts[region] += 1
                for label in range(scores.shape[2]):
                    sums[region, label] += scores[line, column, label]
