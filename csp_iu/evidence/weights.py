"""A trained model as a NumPy archive of plain arrays, and the support that it gives a scene.

docs/evidence.md gives the layout.
"""

import hashlib
import io
import zipfile
import zlib
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from csp_iu import limits
from csp_iu.arrays import Floats, Singles
from csp_iu.errors import CspIuError, InputError
from csp_iu.evidence.cascade import Cascade, Stage
from csp_iu.evidence.classifiers import CLASSIFIERS, Arrays
from csp_iu.evidence.descriptors import GROUPS, Describer
from csp_iu.evidence.descriptors.texture import PATCH_VALUES, WORDS
from csp_iu.evidence.preprocessing import Step, checked_step
from csp_iu.evidence.recipe import recipe_of
from csp_iu.language import KnowledgeBase
from csp_iu.scene.features.derived import Features

FORMAT = 1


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
        format=FORMAT,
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
        if (version := _Version.model_validate_json(text).format) != FORMAT:
            raise InputError(f"these weights have format {version}; upgrade csp-iu", path)
        model = _unpacked(_Header.model_validate_json(text), arrays, path)
    except CspIuError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the weights: {error.strerror or error}", path) from None
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError),
        *(LookupError, ValueError, AttributeError),
    ):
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
    try:
        steps = tuple(checked_step({name: number}) for name, number in header.preprocess)
    except InputError:
        raise _damaged(path) from None
    return Cascade(header.labels, describer, stages, steps)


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
