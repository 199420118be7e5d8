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

CONFIDENCE_FLOOR = 1e-6  # Keeps every cost finite.

EVIDENCE: Registry[Callable[..., Floats]] = Registry(
    "evidence",
    {
        "ranges": "csp_iu.evidence.appearance:ranges",
        "classifier": "csp_iu.evidence.trained:classifier",
        "clusters": "csp_iu.evidence.appearance:named_clusters",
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

    `scores` are probabilities, of pixels (h, w, L) or of regions (n, L).
    """
    admitted = np.column_stack([admitted_by(features, label) for label in kb.labels])
    if scores is None:
        return Evidence(_run(kb.evidence or _DEFAULT, features, kb), admitted)
    means = pool_scores(scores, features.graph) if scores.ndim == 3 else scores.astype(np.float64)
    if means.shape != admitted.shape:
        raise InputError(
            f"the scores have shape {scores.shape}, but there are {len(admitted):,} regions "
            f"and {len(kb.labels)} labels"
        )
    means[np.isnan(means).any(axis=1)] = 1 / len(kb.labels)
    return Evidence(means, admitted, is_probability=True)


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
    """The best label (H, W) under scores (h, w, L): the first in a tie, and -1 at NaN."""
    # NaN counts as the greatest, so a pixel with any picks it.
    best: Ints = scores.argmax(axis=2)
    best[np.isnan(np.take_along_axis(scores, best[..., None], axis=2)[..., 0])] = -1
    rows, columns = nearest_pixels(scores.shape, shape)
    return best.astype(np.int16).take(rows, axis=0).take(columns, axis=1)


def pool_scores(scores: NDArray[Any], graph: RegionGraph) -> Floats:
    """(n, L): each region's mean of scores (h, w, L) that are not NaN, or NaN if all are."""
    if graph.shape is None:
        raise InputError("this scene has no pixels, so its scores need a row for each region")
    region_map = graph.region_map
    sums, counts = np.zeros((len(graph), scores.shape[2])), np.zeros(len(graph))
    rows, columns = nearest_pixels(scores.shape, region_map.shape)
    _pool(np.require(scores, np.float32, ["C", "W"]), region_map, rows, columns, sums, counts)
    return sums / np.where(counts > 0, counts, np.nan)[:, None]


def nearest_pixels(old: tuple[int, ...], new: tuple[int, ...]) -> list[Ints]:
    """For rows and for columns, the pixel of the old shape under the centre of each new one."""
    return [(2 * np.arange(new[axis]) + 1) * old[axis] // (2 * new[axis]) for axis in range(2)]


@kernel
def _pool(
    scores: Singles, region_map: Ints, rows: Ints, columns: Ints, sums: Floats, counts: Floats
) -> None:
    for y in range(len(rows)):
        for x in range(len(columns)):
            region, row, column = region_map[y, x], rows[y], columns[x]
            total = 0.0
            for label in range(scores.shape[2]):
                total += scores[row, column, label]
            if region >= 0 and total == total:  # False for NaN.
                counts[region] += 1
                for label in range(scores.shape[2]):
                    sums[region, label] += scores[row, column, label]
