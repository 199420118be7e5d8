"""A finished labelling, from a mask or from a problem, as objects for the judge to measure."""

import logging

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.errors import InputError
from csp_iu.io.images import read_image_with
from csp_iu.io.masks import Mask, read_mask
from csp_iu.io.paths import source_path
from csp_iu.io.pixels.alignment import grid_of, require_same_grid
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.judge import RuleContext
from csp_iu.language import KnowledgeBase, PartModel, check_features, used_features
from csp_iu.scene import (
    COLOURS,
    FEATURES,
    Raster,
    RegionGraph,
    connected_sets,
    instance_objects,
    mask_objects,
)
from csp_iu.scene.region_features import withheld
from csp_iu.structure import Parts, match_model

# A mask often lacks the few labels that some rules are about, but seldom lacks this many.
_MANY_LABELS = 10
_FEW_LABELS = 3

_log = logging.getLogger(__name__)


def mask_with_image(
    mask: PixelSource, image: PixelSource | None, kb: KnowledgeBase
) -> tuple[Mask, Raster | None]:
    """Annotations that state no size are drawn on the image's grid."""
    if image is None:
        return read_mask(mask, kb), None
    raster, given = read_image_with(
        image, mask, lambda grid: read_mask(mask, kb, grid=grid), lambda each: each.named(kb.bands)
    )
    require_same_grid(raster, given, file=source_path(image))
    return given, raster


def objects_in(mask: Mask, kb: KnowledgeBase, raster: Raster | None) -> RegionGraph:
    """A region for each object of a mask's pixels, whose id is its label."""
    grid = grid_of(mask, raster)
    if (label := kb.instance_label) is None:
        graph = mask_objects(mask.labels, kb.connectivity, raster, grid)
    else:
        graph = instance_objects(mask.labels, mask.codes, label, kb.connectivity, raster, grid)
    return graph.with_voids(mask.void, kb.outline_width)


def note_misnumbering(mask: Mask, kb: KnowledgeBase, labels: Ints) -> None:
    """Say so if a mask without a legend has none of the many labels that rules single out.

    `labels` are those of its regions. A rule on most labels singles out none.
    """
    narrow = (rule.labels for rule in kb.rules if 2 * len(rule.labels) <= len(kb.labels))
    singled_out = sorted({label for each in narrow for label in each})
    if mask.stored.structures or len(singled_out) < _MANY_LABELS:
        return
    present = np.unique(labels)
    if len(present) > _FEW_LABELS and not np.isin(present, singled_out).any():
        names = kb.label_names
        _log.info(
            "%s has none of the %d labels that the rules single out, such as %s. Its values are "
            "read as others, such as %s; if that is wrong, give each label its `value`.",
            mask.stored.path or "The mask",
            len(singled_out),
            names[singled_out[0]],
            " and ".join(names[each] for each in present[1:_FEW_LABELS]),
        )


def require_features(
    kb: KnowledgeBase,
    graph: RegionGraph,
    model: PartModel | None = None,
    *,
    remedy: str = "give the image too",
) -> None:
    """Refuse rules, or else a model, that speak of features which a mask's regions lack."""
    missing = used_features(kb, looks=False, model=model) - set(graph.feature_names)
    bands = {*COLOURS, *(kb.bands or ())}
    of_image = {*FEATURES} - withheld(graph).keys() | bands
    of_image |= {f"{band}_deviation" for band in bands}
    if graph.raster is None and (needs := missing & of_image):
        raise InputError(f"the rules speak of {', '.join(sorted(needs))}; {remedy}", kb.path)
    check_features(kb, graph.feature_names, looks=False, model=model, withheld=withheld(graph))


def objects_of(context: RuleContext, labels: Ints, kb: KnowledgeBase) -> tuple[RuleContext, Ints]:
    """A labelling's objects as regions, with their labels in `kb`. Without pixels, its regions."""
    labels = np.array([kb.label_index(name) for name in context.kb.label_names])[labels]
    if (graph := context.graph).shape is not None:
        object_of, count = connected_sets(graph, labels, kb.connectivity)
        graph = graph.merged(object_of, count)
        graph.ids = np.empty(count, labels.dtype)
        graph.ids[object_of] = labels
        labels = graph.ids
    return RuleContext(graph, kb), labels


def parts_among(objects: RuleContext, labels: Ints, model: PartModel, budget: Budget) -> Parts:
    require_features(objects.kb, objects.graph, model)
    return match_model(objects, labels, model, budget)
