"""The options of `evidence: classifier`: where its weights are, and how to learn them."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from csp_iu.errors import InputError, unknown
from csp_iu.evidence.classifiers import CLASSIFIERS, DEFAULT_CLASSIFIER
from csp_iu.evidence.descriptors import GROUPS
from csp_iu.evidence.preprocessing import Step, checked_step
from csp_iu.language import KnowledgeBase, Section
from csp_iu.registry import Span, checked, checked_options, options_of


class Selection(Section):
    """The size of the genetic search for descriptors."""

    population: Annotated[int, Span(2, 1000)] = 16
    generations: Annotated[int, Span(1, 1000)] = 10


def _on_or_off(written: object) -> object:
    """`true` is a section with its defaults, and `false` is none."""
    if isinstance(written, bool):
        return {} if written else None
    return written


class Recipe(Section):
    """What is left as None is chosen to suit the examples. docs/learning.md has the meanings."""

    weights: str | None = None
    checksum: str | None = None
    classifier: str = DEFAULT_CLASSIFIER
    options: dict[str, Any] = Field({})
    descriptors: list[str] | None = Field(None, min_length=1)
    preprocess: list[Any] = Field([])
    select: Annotated[Selection | None, BeforeValidator(_on_or_off)] = None
    backbone: str | None = Field(None, min_length=1)
    stages: Annotated[int, Span(1, 4)] = 2
    balance: Annotated[float, Span(0, 1)] = 0
    resize: bool | None = None
    copies: Annotated[int, Span(0, 20)] | None = None

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(map(checked_step, self.preprocess))


def recipe_of(kb: KnowledgeBase, **overrides: Any) -> Recipe:
    """A knowledge base's recipe, checked, with its paths taken from the knowledge base's folder."""
    method = kb.evidence if kb.evidence and kb.evidence.name == "classifier" else None
    try:
        recipe: Recipe = checked("evidence", dict(method.options) if method else {}, Recipe)
        fit_options(recipe, len(kb.labels))
        for step in recipe.preprocess:
            checked_step(step)
        for group in recipe.descriptors or ():
            if group not in GROUPS:
                raise InputError(unknown("descriptor", group, GROUPS))
    except InputError as error:
        raise (method.source.error(error.problem) if method and method.source else error) from None
    folder = kb.path.parent if kb.path else Path()
    if recipe.weights is not None:
        recipe.weights = str(folder / recipe.weights)
    if recipe.backbone is not None and (folder / recipe.backbone).is_dir():
        recipe.backbone = str((folder / recipe.backbone).resolve())
    if overrides.get("classifier", recipe.classifier) != recipe.classifier:
        recipe.options = {}
    return recipe.model_copy(update=overrides)


def fit_options(recipe: Recipe, labels: int | None = None) -> dict[str, Any]:
    """The checked keyword arguments for the recipe's classifier."""
    accepted = options_of(CLASSIFIERS[recipe.classifier].fit)
    return checked_options(recipe.classifier, recipe.options, accepted, labels)
