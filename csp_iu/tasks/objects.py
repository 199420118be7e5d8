"""The objects of a labelling, as polygons for a GIS."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.io.vectors.object_layers import require_writable, write_outlines
from csp_iu.judge import RuleContext
from csp_iu.scene import connected_sets
from csp_iu.tasks.result import Interpretation

if TYPE_CHECKING:
    from csp_iu.tasks.repair import Repair


def save_objects(
    result: "Interpretation | Repair", path: str | PathLike[str], *, with_regions: bool = False
) -> None:
    """Write each object's outline, label and area to a `.gpkg` or `.geojson` file.

    A GeoPackage keeps its other layers. `with_regions` adds the ids of the regions that make up
    each object.
    """
    context, labels = _labelling(result)
    require_outlines(context, Path(path))
    graph, kb, place = context.graph, context.kb, context.georeference
    object_of, count = connected_sets(graph, labels, kb.connectivity)
    label_of = np.empty(count, np.int64)
    label_of[object_of] = labels
    columns: dict[str, NDArray[Any]] = {
        "label": np.array(kb.label_names, object)[label_of],
        "value": np.array([label.value for label in kb.labels])[label_of],
        "area": np.bincount(object_of, graph.area, count).astype(np.int64),
    }
    if graph.geometry.has_metres:
        steps = np.bincount(object_of, graph.size_steps, count)
        columns["area_m2"] = steps * float(graph.geometry.step_in("m2"))
    if with_regions:
        ids = graph.ids[np.argsort(object_of, kind="stable")].astype(str)
        groups = np.split(ids, np.bincount(object_of).cumsum())[:-1]
        columns["regions"] = np.array([",".join(dict.fromkeys(each)) for each in groups], object)
    write_outlines(Path(path), graph.paint(object_of, -1), columns, place)


def require_outlines(context: RuleContext, path: Path) -> None:
    """Refuse a scene whose objects could not be written to this file."""
    if context.graph.shape is None:
        raise InputError("outlines need pixels, and this scene has only tables", path)
    context.graph.geometry.require_plane("a file of polygons")
    require_writable(path, context.georeference)


def _labelling(result: "Interpretation | Repair") -> tuple[RuleContext, Ints]:
    if isinstance(result, Interpretation):
        if result.labels is not None:
            return result.problem.context, result.labels
    elif result.after is not None:
        return result.after.context, result.after.labels
    raise InputError(f"the result is {result.status}, so it has no objects")
