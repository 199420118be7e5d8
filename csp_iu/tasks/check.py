"""Which rules a finished mask breaks, and where."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.io.images import read_image
from csp_iu.io.masks import Mask, read_mask
from csp_iu.io.paths import source_path
from csp_iu.io.pixels.alignment import grid_of, require_same_grid
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.segments import read_segments
from csp_iu.judge import RuleContext, Violation, violations
from csp_iu.language import KnowledgeBase, PartModel, check_features, load_knowledge, used_features
from csp_iu.registry import Registry
from csp_iu.scene import COLOURS, FEATURES, Raster, RegionGraph, intersect, mask_objects
from csp_iu.scene.region_features import PLANAR_FEATURES
from csp_iu.tasks.problem import KnowledgeSource

CELLS: Registry[Callable[[Any], str]] = Registry(
    "view", {task: f"csp_iu.report.mask_cells:{task}_cell" for task in ("check", "repair")}
)


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """The verdict on a mask. `labels` has a label position for each of the context's regions."""

    context: RuleContext
    labels: Ints
    violations: list[Violation]

    @property
    def passed(self) -> bool:
        """Whether every hard rule holds. Soft rules may still be broken."""
        return not any(violation.is_hard for violation in self.violations)

    def __repr__(self) -> str:
        return (
            f"<Check: {'valid' if self.passed else 'invalid'}, {len(self.violations)} violations>"
        )

    def _repr_html_(self) -> str:
        return CELLS["check"](self)


def check(
    mask: PixelSource,
    kb: KnowledgeSource,
    *,
    image: PixelSource | None = None,
    segments: PixelSource | None = None,
) -> Check:
    """Judge a mask, given as a path or as an array of label values or colours.

    Its regions are its objects, unless `segments` cuts them further. `image` is needed only by
    rules that speak of colours.
    """
    knowledge = load_knowledge(kb)
    given, raster = mask_with_image(mask, image, knowledge)
    grid = grid_of(given, raster)
    if segments is None:
        graph = mask_objects(given.labels, knowledge.connectivity, raster, grid)
        labels = graph.ids.astype(np.int64)
    else:
        cut = read_segments(segments, given if given.georeference or raster is None else raster)
        require_same_grid(given, cut, "the mask", "the segments", source_path(segments))
        # Pixels in no segment are still labelled, so they make regions of their own.
        ids = cut.ids if cut.valid is None else intersect(cut.ids, cut.valid.view(np.uint8))
        pieces = intersect(ids, given.labels)
        graph = RegionGraph.from_segments(pieces, raster, given.labels >= 0, grid)
        labels = given.labels.ravel()[graph.first_pixels].astype(np.int64)
    require_features(knowledge, graph)
    context = RuleContext(graph, knowledge)
    return Check(context, labels, violations(context, labels))


def mask_with_image(
    mask: PixelSource, image: PixelSource | None, kb: KnowledgeBase
) -> tuple[Mask, Raster | None]:
    """The image is read first, since annotations that state no size are drawn on its grid."""
    raster = None if image is None else read_image(image).named(kb.bands)
    given = read_mask(mask, kb, grid=raster)
    if raster is not None:
        require_same_grid(raster, given, file=source_path(image))
    return given, raster


def require_features(kb: KnowledgeBase, graph: RegionGraph, model: PartModel | None = None) -> None:
    """Refuse rules, or else a model, that speak of features which a mask's regions lack."""
    missing = used_features(kb, looks=False, model=model) - set(graph.feature_names)
    if missing & PLANAR_FEATURES:
        graph.geometry.require_plane(f"the feature '{min(missing & PLANAR_FEATURES)}'")
    if graph.raster is None and (needs := missing & {*FEATURES, *COLOURS, *(kb.bands or ())}):
        raise InputError(
            f"the rules speak of {', '.join(sorted(needs))}; give the image too", kb.path
        )
    check_features(kb, graph.feature_names, looks=False, model=model)
