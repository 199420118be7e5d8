"""Where a labelling shows an object that is made of parts."""

from dataclasses import dataclass

from csp_iu import structure
from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.errors import InputError, require_type, unknown
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.runs.owner import owner_of
from csp_iu.judge import RuleContext
from csp_iu.language import KnowledgeSource, load_knowledge
from csp_iu.problem.labelled import mask_with_image, objects_in, objects_of, parts_among
from csp_iu.tasks.interpretation import Interpretation
from csp_iu.tasks.records import parts_record
from csp_iu.tasks.results import Exit, Record, Result


@dataclass(frozen=True, eq=False, repr=False)
class Parts(structure.Parts, Result):
    """A model's whole instances, and the best partial one among the objects left over."""

    exit_status = Exit.ANSWER

    @property
    def is_final(self) -> bool:
        return self.complete

    def record(self) -> Record:
        return parts_record(self)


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
    require_type("model", model, str, "a name")
    knowledge = load_knowledge(kb)
    if model not in knowledge.models:
        raise InputError(unknown("model", model, knowledge.models), knowledge.path)
    name = "mask"
    if not isinstance(labelled, Interpretation):
        mask, raster = mask_with_image(labelled, image, knowledge)
        graph = objects_in(mask, knowledge, raster)
        objects, labels = RuleContext(graph, knowledge), graph.ids
    elif labelled.labels is None:
        raise InputError(f"the result is {labelled.status}, and has no labelling to find parts in")
    else:
        objects, labels = objects_of(labelled.problem.context, labelled.labels, knowledge)
        name = labelled.owner.name
    found = parts_among(objects, labels, knowledge.models[model], Budget(time_limit))
    # What was found counts as data in memory, so that one model's parts never replace another's.
    return Parts(**vars(found), owner=owner_of("parts", name, [knowledge], labelled, image, found))
