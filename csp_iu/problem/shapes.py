"""The shapes of an annotation file as regions, on a ground of ordinary objects."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.geometry import Grid
from csp_iu.graphs import starts_of
from csp_iu.io.segments import Segments
from csp_iu.io.vectors.attributes import Attributes
from csp_iu.language import KnowledgeBase, used_features
from csp_iu.problem.segment_regions import attribute_features, mask_regions
from csp_iu.scene import (
    Instances,
    PixelSets,
    Raster,
    RegionGraph,
    ShapeGraph,
    intersect,
    mask_objects,
)
from csp_iu.scene.runs import Spans

if TYPE_CHECKING:  # The readers of annotations are slow to import.
    from csp_iu.io.annotations.objects import LabelledShapes
    from csp_iu.io.annotations.shapes import Patch


def shape_objects(
    shapes: "LabelledShapes", kb: KnowledgeBase, raster: Raster | None, grid: Grid
) -> RegionGraph:
    """A region for each object, whose id is its label. The ordinary ones come first."""
    ordinary = mask_objects(shapes.ground(), kb.connectivity, raster, grid)
    if not shapes.objects:
        return ordinary
    parts = [ordinary.runs.spans]
    for region, each in enumerate(shapes.objects, len(ordinary)):
        parts += [patch_spans(patch, region) for patch in each.patches]
    labels = np.append(ordinary.ids, [each.label for each in shapes.objects])
    sets = PixelSets.from_spans(grid.shape, len(labels), Spans.joined(parts))
    graph = ShapeGraph(labels, sets, raster, grid)
    of_region = np.maximum(np.arange(len(graph)) - len(ordinary), -1)
    graph.instances = Instances(of_region, [each.id for each in shapes.objects], shapes.noun)
    return graph


class ShapeAttributes(NamedTuple):
    """Features with a value for each shape of a drawing, and the reasons why others are lacking."""

    columns: dict[str, Floats]
    withheld: dict[str, str]

    @classmethod
    def of(cls, shapes: "LabelledShapes", graph: RegionGraph) -> Self:
        """Empty, unless the file has attributes and the rules need more than the graph has."""
        originals, needed = shapes.drawing.originals, used_features(shapes.kb, looks=False)
        if originals is None or needed <= set(graph.feature_names):
            return cls({}, {})
        table = Attributes.from_rows([each.attributes for each in originals.layer.features])
        columns, withheld = attribute_features(graph, table, shapes.kb)
        rows = originals.positions_of(np.array([each.row for each in shapes.drawing.shapes], int))
        return cls({name: values[rows] for name, values in columns.items()}, withheld)

    def give(self, graph: RegionGraph, positions: Ints) -> None:
        """To a graph whose regions are the shapes at these positions, or none at -1."""
        own = {name: np.append(values, np.nan)[positions] for name, values in self.columns.items()}
        graph.give_features(own, self.withheld)

    def give_objects(self, graph: RegionGraph, shapes: "LabelledShapes") -> None:
        """To the `shape_objects`. An ordinary object has the means of the polygons in it."""
        count = len(graph) - len(shapes.objects)
        self.give(graph, np.array([-1] * count + [each.position for each in shapes.objects], int))
        if not (self.columns and count):
            return
        connectivity, ground = shapes.kb.connectivity, shapes.ground()
        objects = mask_objects(ground, connectivity, None, graph.geometry)
        positions = shapes.ground_positions()
        cells = intersect(positions, objects.region_map)
        parts = RegionGraph.from_segments(cells, None, ground >= 0, graph.geometry)
        self.give(parts, positions.flat[parts.first_pixels])
        means = parts.merged(objects.runs.regions_at(parts.first_pixels), count).given_features
        features = {name: np.append(means[name], graph.feature(name)[count:]) for name in means}
        graph.give_features(features, self.withheld)


def cut_by(segments: Segments, objects: RegionGraph, kb: KnowledgeBase) -> RegionGraph:
    """Objects cut into regions, each with its object's label for an id, and its instance."""
    keys, instances = objects.ids.astype(np.int64), objects.instances
    if instances is not None:
        keys = np.where(instances.of_region < 0, keys, len(kb.labels) + instances.of_region)
    parts, wholes = [], []
    for regions, layer in objects.layers:
        painted = layer.paint(keys[regions], -1)
        parts.append(mask_regions(segments, painted, objects.raster, objects.geometry, kb))
        wholes.append(regions[layer.runs.regions_at(parts[-1].first_pixels)])
    graph, whole = parts[0], np.concatenate(wholes)
    if isinstance(objects, ShapeGraph):
        order = np.argsort(whole, kind="stable")  # What lay on top still does.
        graph, whole = _stacked(parts, order), whole[order]
    graph.voids = objects.voids
    graph.ids, graph.instances = objects.ids[whole], instances and instances.of_regions(whole)
    return graph


def _stacked(layers: list[RegionGraph], order: Ints) -> ShapeGraph:
    """One graph of the regions of all these, which are numbered through and then put in `order`."""
    first, offsets = layers[0], starts_of(np.array([len(layer) for layer in layers]))
    spans = Spans.joined(
        layer.runs.spans._replace(region=layer.runs.spans.region + offset)
        for layer, offset in zip(layers, offsets, strict=False)
    )
    sets = PixelSets.from_spans(first.geometry.shape, len(order), spans).taken(order)
    graph = ShapeGraph(order, sets, first.raster, first.geometry)
    given = {
        name: np.concatenate([layer.feature(name) for layer in layers])[order]
        for name in first.given_features
    }
    graph.give_features(given, first.withheld)
    return graph


def patch_spans(patch: "Patch", region: int) -> Spans:
    (rows, columns), (height, width) = patch.window, patch.inside.shape
    padded = np.zeros((height, width + 2), np.bool_)
    padded[:, 1:-1] = patch.inside
    line, edge = np.divmod(np.flatnonzero(padded[:, 1:] != padded[:, :-1]), width + 1)
    first, stop = edge[::2] + columns.start, edge[1::2] + columns.start
    return Spans(np.full(len(first), region), line[::2] + rows.start, first, stop - 1, stop - first)
