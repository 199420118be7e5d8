"""A user's segments as regions: one for each id, with its polygon's attributes as features."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints
from csp_iu.errors import unknown
from csp_iu.geometry import Grid
from csp_iu.graphs import pack_pairs
from csp_iu.io.pixels.alignment import grid_of
from csp_iu.io.segments import Segments
from csp_iu.io.vectors.attributes import ATTRIBUTE_PREFIX, Attributes
from csp_iu.language import KnowledgeBase, used_features
from csp_iu.scene import COLOURS, FEATURES, Raster, RegionGraph, intersect

_KEYWORDS = ("and", "or", "not", "where", "outline")  # Those of expressions, and of looks.
_MOST_COLUMNS_SHOWN = 30

_log = logging.getLogger(__name__)


def segment_regions(segments: Segments, raster: Raster | None, kb: KnowledgeBase) -> RegionGraph:
    """The regions of a scene that comes with segments."""
    # Points and outputs go by a volume's image, whose file may be turned otherwise.
    grid = grid_of(raster) if raster and raster.placement else grid_of(segments, raster)
    pieces = RegionGraph.from_segments(segments.ids, raster, segments.valid, grid)
    graph = pieces if segments.are == "pieces" else pieces.joined(pieces.ids)
    if len(graph) < len(pieces):
        _note_joined(segments, pieces.ids)
    if segments.polygons is not None:
        _give_attributes(graph, segments.polygons.attributes, graph.ids, kb)
        graph.ids = segments.polygons.ids[graph.ids]
    if len(hidden := _on_nodata(segments, graph)):
        message = "%s: %d segment(s) lie wholly on nodata, and so get no label; the first is %s."
        _log.warning(message, segments.name, len(hidden), hidden[0])
    return graph


def mask_regions(
    segments: Segments, labels: Ints, raster: Raster | None, grid: Grid, kb: KnowledgeBase
) -> RegionGraph:
    """A region for each label that a segment has in a mask. Negative labels are ignored.

    Pixels in no segment are still labelled, so each patch of them is a region too.
    """
    covered = np.ones(labels.shape, np.bool_) if segments.valid is None else segments.valid
    pieces = intersect(intersect(segments.ids, covered.view(np.uint8)), labels)
    graph = RegionGraph.from_segments(pieces, raster, labels >= 0, grid)
    if segments.are != "pieces":
        first = graph.first_pixels
        segment = np.unique(segments.ids.flat[first], return_inverse=True)[1]
        keys = pack_pairs(segment, labels.flat[first])
        graph = graph.joined(np.where(covered.flat[first], keys, -1 - np.arange(len(graph))))
    if segments.polygons is not None:
        rows = segments.ids.flat[graph.first_pixels]
        _give_attributes(graph, segments.polygons.attributes, rows, kb)
    return graph


def unlabelled_segments(segments: Segments, graph: RegionGraph) -> NDArray[Any]:
    """The ids of the segments that lie on the image, but have no region."""
    hidden = _on_nodata(segments, graph)
    if segments.polygons is None:
        return hidden
    return np.union1d(hidden, segments.polygons.ids[segments.polygons.without_pixels])


def _on_nodata(segments: Segments, graph: RegionGraph) -> NDArray[Any]:
    """The ids of the segments that have pixels, but no region."""
    if graph.raster is None or graph.raster.valid is None:
        return graph.ids[:0]
    nodata = ~graph.raster.valid
    if segments.valid is not None:
        nodata &= segments.valid
    ids = np.unique(segments.ids[nodata])
    return np.setdiff1d(ids if segments.polygons is None else segments.polygons.ids[ids], graph.ids)


def _note_joined(segments: Segments, piece_ids: Ints) -> None:
    """A raster's repeated ids may be classes, whose patches should be labelled one by one."""
    if segments.polygons is None and segments.are is None:
        pieces = np.unique(piece_ids, return_counts=True)[1]
        _log.warning(
            "%s: %d id(s) lie in several pieces, and each is one region. Give --segments-are "
            "pieces for a region a piece, or --segments-are whole to confirm.",
            segments.name,
            np.count_nonzero(pieces > 1),
        )


def _give_attributes(
    graph: RegionGraph, attributes: Attributes, rows: Ints, kb: KnowledgeBase
) -> None:
    """`rows` has each region's polygon, or -1."""
    columns, reasons = attribute_features(graph, attributes, kb)
    features = {name: np.append(values, np.nan)[rows] for name, values in columns.items()}
    graph.give_features(features, reasons)


def attribute_features(
    graph: RegionGraph, attributes: Attributes, kb: KnowledgeBase
) -> tuple[dict[str, Floats], dict[str, str]]:
    """The columns by their names as features, and why each other feature in use is lacking."""
    taken = {*FEATURES, *COLOURS, *graph.feature_names, *kb.features}
    names = {column: _free_name(column, taken, attributes) for column in attributes.numbers}
    features = {names[column]: values for column, values in attributes.numbers.items()}
    used = used_features(kb) | kb.features.keys()
    _note_namesakes(
        used & taken, {column: name for column, name in names.items() if name not in used}
    )
    known = [*features, *graph.feature_names, *kb.features]
    missing = used - taken - features.keys()
    return features, {name: _why_missing(name, known, features, attributes) for name in missing}


def _free_name(column: str, taken: Collection[str], attributes: Attributes) -> str:
    if column not in taken and column.lower() not in _KEYWORDS:
        return column
    name = ATTRIBUTE_PREFIX + column
    while name in taken or name in attributes.numbers:
        name = ATTRIBUTE_PREFIX + name
    return name


def _note_namesakes(used: Collection[str], unused_columns: Mapping[str, str]) -> None:
    """Warn of each feature in use that its author may take for a column of the same name."""
    for feature in sorted(used):
        for column, name in unused_columns.items():
            if column.casefold() == feature.casefold():
                message = "The feature `%s` is not the polygons' column %s; for that, write `%s`."
                _log.warning(message, feature, column, name)


def _why_missing(
    name: str, known: Collection[str], usable: Collection[str], attributes: Attributes
) -> str:
    offer = f"The polygons' columns of numbers: {_listed(usable)}"
    for column, contents in attributes.others.items():
        if column.casefold() == name.casefold():
            return f"a feature must be a number, but the column {column} holds {contents}. {offer}"
    problem = unknown("feature", name, known)
    if not attributes.numbers and not attributes.others:
        return problem
    stop = "" if problem.endswith(("?", ".")) else "."
    return f"{problem}{stop} {offer}; of text and the like: {_listed(attributes.others)}"


def _listed(names: Collection[str]) -> str:
    shown = ", ".join(list(names)[:_MOST_COLUMNS_SHOWN]) or "none"
    return shown if len(names) <= _MOST_COLUMNS_SHOWN else f"{shown}, ..."
