"""`evidence: classifier`: its options, its file of weights, and the support that it gives a scene.

The file is a NumPy archive of plain arrays. docs/files.md gives the layout.
"""

import hashlib
import io
import zipfile
import zlib
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field

from csp_iu import limits
from csp_iu.arrays import Floats, Singles
from csp_iu.errors import CspIuError, InputError, unknown
from csp_iu.evidence.cascade import FORMAT, Cascade, Stage
from csp_iu.evidence.classifiers import CLASSIFIERS, DEFAULT_CLASSIFIER, Arrays
from csp_iu.evidence.descriptors import GROUPS, Describer
from csp_iu.evidence.descriptors.texture import COLOUR_PATCH_VALUES, PATCH_VALUES, WORDS
from csp_iu.evidence.preprocessing import Step, checked_step
from csp_iu.language import KnowledgeBase, Section
from csp_iu.registry import Span, checked, checked_options, options_of
from csp_iu.scene.region_features import Features

# What reading a damaged archive, or a model from the wrong arrays, can raise.
_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError)
_BAD_ARRAYS = (LookupError, ValueError, AttributeError)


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
    """How to learn a classifier, and where its weights are. docs/learning.md has the meanings.

    What is left as None is chosen to suit the examples.
    """

    weights: str | None = None
    checksum: str | None = None
    classifier: str = DEFAULT_CLASSIFIER
    options: dict[str, Any] = Field({})
    descriptors: list[str] | None = Field(None, min_length=1)
    preprocess: list[Any] = Field([])
    select: Annotated[Selection | None, BeforeValidator(_on_or_off)] = None
    backbone: str | None = Field(None, min_length=1)
    stages: Annotated[int, Span(1, 4)] | None = None
    balance: Annotated[float, Span(0, 1)] | None = None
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


class _Version(BaseModel):
    format: int


class _Header(_Version):
    labels: tuple[str, ...] = Field(min_length=1)
    descriptors: tuple[str, ...] = Field(min_length=1)
    side: int | None = Field(ge=1)
    backbone: str | None
    classifier: str
    members: tuple[int, ...] = Field(min_length=1)  # of each stage
    preprocess: tuple[Step, ...] = ()


def packed(model: Cascade) -> bytes:
    """The contents of a weights file. The same model always gives the same bytes."""
    describer = model.describer
    header = _Header(
        format=model.format,
        labels=model.labels,
        descriptors=describer.groups,
        side=describer.side,
        backbone=describer.backbone,
        classifier=model.stages[0].classifier,
        members=tuple(len(stage.members) for stage in model.stages),
        preprocess=model.preprocess,
    )
    arrays: dict[str, Any] = {
        "header": np.array(header.model_dump_json()),
        "texture_axes": describer.texture_axes,
        "filters": describer.filters,
    }
    if describer.band_scaling is not None:
        arrays |= {"band_scaling": describer.band_scaling, "band_axes": describer.band_axes}
    if "colour_patches" in describer.groups:
        arrays["colour_filters"] = describer.colour_filters
    if model.emphasis is not None:
        arrays["emphasis"] = model.emphasis
    for number, stage in enumerate(model.stages):
        arrays[f"stage{number}.scaling"] = stage.scaling
        if stage.columns is not None:
            arrays[f"stage{number}.columns"] = stage.columns
        for place, member in enumerate(stage.members):
            arrays |= {f"stage{number}.member{place}.{name}": member[name] for name in member}
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def checksum(contents: bytes) -> str:
    """A short hash, which ties a knowledge base to the weights that it was learned with."""
    return f"sha256-{hashlib.sha256(contents).hexdigest()[:12]}"


def read_weights(path: Path, backbone: str | None = None) -> Cascade:
    """Read and check a weights file. `backbone` is where the model's backbone now lies."""
    try:
        with zipfile.ZipFile(path) as archive:
            limits.WEIGHT_BYTES.check(sum(entry.file_size for entry in archive.infolist()), path)
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        text = str(arrays.pop("header"))
        if (version := _Version.model_validate_json(text).format) not in range(1, FORMAT + 1):
            raise InputError(f"these weights have format {version}; upgrade csp-iu", path)
        model = _unpacked(_Header.model_validate_json(text), arrays, path)
    except CspIuError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the weights: {error.strerror or error}", path) from None
    except (*_BAD_ARCHIVE, *_BAD_ARRAYS):
        raise _damaged(path) from None
    if backbone and model.describer.backbone:
        return replace(model, describer=replace(model.describer, backbone=backbone))
    return model


def _damaged(path: Path) -> InputError:
    return InputError("these weights are damaged, or were not written by `csp-iu learn`", path)


def _unpacked(header: _Header, arrays: Arrays, path: Path) -> Cascade:
    if header.classifier not in CLASSIFIERS or set(header.descriptors) - set(GROUPS):
        problem = "these weights use a classifier or descriptors that are unknown; upgrade csp-iu"
        raise InputError(problem, path)
    if not all(each.dtype.kind in "biuf" and np.isfinite(each).all() for each in arrays.values()):
        raise _damaged(path)

    def matrix(name: str, rows: int, least_columns: int = 1) -> Singles:
        array = arrays[name]
        if array.ndim != 2 or len(array) != rows or array.shape[1] < least_columns:
            raise _damaged(path)
        return array.astype(np.float32)

    def scaling(name: str) -> Singles:
        if (matrix(name, 2)[1] <= 0).any():
            raise _damaged(path)
        return matrix(name, 2)

    def member(prefix: str) -> Arrays:
        own = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        if not own:
            raise _damaged(path)
        return own

    bands = scaling("band_scaling") if "band_scaling" in arrays else None
    axes = None if bands is None else matrix("band_axes", bands.shape[1], 3)
    bases = matrix("texture_axes", WORDS), matrix("filters", PATCH_VALUES)
    stages = tuple(
        Stage(
            header.classifier,
            scaling(f"stage{number}.scaling"),
            tuple(member(f"stage{number}.member{place}.") for place in range(max(count, 1))),
            arrays.get(f"stage{number}.columns"),
        )
        for number, count in enumerate(header.members)
    )
    describer = Describer(header.descriptors, header.side, *bases, bands, axes, header.backbone)
    if "colour_patches" in header.descriptors:
        describer = replace(describer, colour_filters=matrix("colour_filters", COLOUR_PATCH_VALUES))
    try:
        steps = tuple(checked_step({name: number}) for name, number in header.preprocess)
    except InputError:
        raise _damaged(path) from None
    emphasis = arrays.get("emphasis")
    if emphasis is not None and (emphasis.shape != (len(header.labels),) or emphasis.min() <= 0):
        raise _damaged(path)
    return Cascade(header.labels, describer, stages, steps, emphasis, header.format)


def classifier(features: Features, kb: KnowledgeBase, **_: Any) -> Floats:
    """(n, L): the model's probabilities. A scene with no image has equal shares."""
    graph = features.graph
    if graph.raster is None or not len(graph):
        return np.ones((len(graph), len(kb.labels)))
    path, model = model_of(kb)
    try:
        probabilities = model.probabilities(graph)
    except CspIuError:
        raise
    except (ValueError, LookupError):  # Only use shows whether a classifier's arrays fit together.
        raise _damaged(path) from None
    if probabilities.shape != (len(graph), len(kb.labels)) or not (probabilities >= 0).all():
        raise _damaged(path)
    order = [model.labels.index(name) for name in kb.label_names]
    return probabilities[:, order].astype(np.float64)


@lru_cache(maxsize=4)
def model_of(kb: KnowledgeBase) -> tuple[Path, Cascade]:
    """The path of a knowledge base's weights and the model in them, checked against it."""
    recipe = recipe_of(kb)
    if recipe.weights is None:
        problem = "the classifier has no `weights` yet; make them with `csp-iu learn`"
        raise InputError(problem, kb.path)
    path = Path(recipe.weights)
    model = read_weights(path, recipe.backbone)
    if recipe.checksum not in (None, checksum(path.read_bytes())):
        raise InputError(
            "these are not the weights that the knowledge base was learned with; restore those, "
            "or delete its `checksum` to use these",
            path,
        )
    if sorted(model.labels) != sorted(kb.label_names):
        raise InputError(
            f"these weights are for the labels {', '.join(model.labels)}, but the knowledge base "
            f"has {', '.join(kb.label_names)}; restore those, or run `csp-iu learn` again",
            path,
        )
    return path, model
