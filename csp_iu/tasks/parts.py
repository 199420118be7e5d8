"""Where a labelling shows an object that is made of parts."""

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.errors import InputError, unknown
from csp_iu.io.pixels.alignment import grid_of
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.judge import RuleContext
from csp_iu.language import KnowledgeBase, load_knowledge
from csp_iu.scene import mask_objects
from csp_iu.structure import Parts, match_model
from csp_iu.tasks.check import mask_with_image, require_features
from csp_iu.tasks.problem import KnowledgeSource
from csp_iu.tasks.result import Interpretation


def find_parts(
    labelled: Interpretation | PixelSource,
    kb: KnowledgeSource,
    model: str,
    *,
    image: PixelSource | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Parts:
    """The whole instances of one of `kb`'s models, and the best partial one that is left.

    `labelled` is a result or a mask. A mask needs `image` only if the model speaks of colours.
    """
    knowledge = load_knowledge(kb)
    if model not in knowledge.models:
        raise InputError(unknown("model", model, knowledge.models), knowledge.path)
    if isinstance(labelled, Interpretation):
        objects, labels = objects_of(labelled, knowledge)
    else:
        mask, raster = mask_with_image(labelled, image, knowledge)
        graph = mask_objects(mask.labels, knowledge.connectivity, raster, grid_of(mask, raster))
        objects, labels = RuleContext(graph, knowledge), graph.ids
    require_features(knowledge, objects.graph, knowledge.models[model])
    return match_model(objects, labels, knowledge.models[model], Budget(time_limit))


def objects_of(result: Interpretation, kb: KnowledgeBase) -> tuple[RuleContext, Ints]:
    """A result's objects as regions, with their labels in `kb`. Without pixels, its regions."""
    if result.labels is None:
        raise InputError(f"the result is {result.status}, and has no labelling to find parts in")
    context = result.problem.context
    labels = np.array([kb.label_index(name) for name in context.kb.label_names])[result.labels]
    if (graph := context.graph).shape is not None:
        mask = graph.paint(labels.astype(np.int16), -1)
        graph = mask_objects(mask, kb.connectivity, graph.raster, graph.geometry)
        labels = graph.ids
    return RuleContext(graph, kb), labels
