"""The objects of a labelling, as polygons for a GIS."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints
from csp_iu.errors import InputError, require_type
from csp_iu.geodesy import Georeference
from csp_iu.geometry import Grid
from csp_iu.io.paths import checked_path
from csp_iu.io.runs.names import Outputs
from csp_iu.io.vectors.object_layers import (
    OBJECTS,
    require_writable,
    withdraw_outlines,
    write_outlines,
)
from csp_iu.io.vectors.writing import NewLayer
from csp_iu.judge import RuleContext
from csp_iu.scene import PixelSets, ShapeGraph, connected_sets
from csp_iu.solvers.solution import Status
from csp_iu.tasks.layers.columns import area_columns, label_style


@runtime_checkable
class Labelled(Protocol):
    """An interpretation or a repair."""

    @property
    def status(self) -> Status: ...

    @property
    def labelling(self) -> tuple[RuleContext, Ints] | None:
        """The regions and their labels, if there is a labelling."""

    @property
    def confidence(self) -> Floats | None:
        """(regions, labels), if there is any evidence."""


def save_objects(
    result: Labelled, path: str | PathLike[str], *, with_regions: bool = False
) -> None:
    """Write each object's outline, label, area and confidence to a `.gpkg` or `.geojson` file.

    A GeoPackage keeps its other layers. `with_regions` adds the ids of the regions that make up
    each object.
    """
    require_type("result", result, Labelled, "an Interpretation or a Repair")
    path = checked_path("path", path)
    if result.labelling is None:
        raise InputError(f"the result is {result.status}, so it has no objects")
    context, labels = result.labelling
    graph, kb, place = context.graph, context.kb, context.georeference
    require_outlines(path, graph.shape, place)
    object_of, count = connected_sets(graph, labels, kb.connectivity)
    label_of = np.empty(count, np.int64)
    label_of[object_of] = labels
    sets = PixelSets.of(graph.runs).united(object_of, count)
    columns: dict[str, NDArray[Any]] = {
        "label": np.array(kb.label_names, object)[label_of],
        "value": np.array([label.value for label in kb.labels])[label_of],
        **area_columns(sets, graph.geometry),
    }
    # An instance's value is its id, unless it is a shape.
    if (instances := graph.instances) is not None and not isinstance(graph, ShapeGraph):
        regions = np.flatnonzero(instances.of_region >= 0)
        columns["value"][object_of[regions]] = np.array(instances.ids)[instances.of_region[regions]]
    if (confidence := result.confidence) is not None:
        own = confidence[np.arange(len(graph)), labels]
        columns["confidence"] = np.bincount(object_of, own * graph.area, count) / sets.area
    if with_regions:
        ids = graph.ids[np.argsort(object_of, kind="stable")].astype(str)
        groups = np.split(ids, np.bincount(object_of).cumsum())[:-1]
        columns["regions"] = np.array([",".join(dict.fromkeys(each)) for each in groups], object)
    style = label_style("label", kb, columns["label"])
    write_outlines(path, NewLayer.of_pixels(OBJECTS, sets, place, columns, style))


def write_objects(result: Labelled, outputs: Outputs, with_regions: bool = False) -> Iterator[Path]:
    """Serve `--objects`. With no labelling, leave no earlier objects to pass for this result's."""
    if (path := outputs.extras.get("objects")) is None:
        return
    if result.labelling is None:
        withdraw_outlines(path)
    else:
        save_objects(result, path, with_regions=with_regions)
        yield path


def require_outlines(path: Path, shape: tuple[int, ...] | None, place: Georeference | None) -> None:
    """Refuse a scene whose objects could not be written to this file."""
    if shape is None:
        raise InputError("outlines need pixels, and this scene has only tables", path)
    Grid.of(shape).require_plane("a file of polygons")
    require_writable(path, place)
