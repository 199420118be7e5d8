"""Pixels to regions: rasters, segmenters, features, relations and objects.

A `RegionGraph` is a table of regions and a table of borders, with pixels optional. It holds in any
number of dimensions, but for what says that it is planar. This package reads no files.
"""

from csp_iu.scene.borders import Borders, Neighbours
from csp_iu.scene.bridged import BridgedGraph
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.instances import Id, Instances
from csp_iu.scene.objects import connected_sets, instance_objects, mask_objects
from csp_iu.scene.outlines import Chain, LineSegments
from csp_iu.scene.pixel_sets import PixelSets
from csp_iu.scene.raster import COLOURS, Raster
from csp_iu.scene.region_features import FEATURES
from csp_iu.scene.runs import ScanLines
from csp_iu.scene.segmenters import SEGMENTERS, intersect, segment, split
from csp_iu.scene.shape_graph import ShapeGraph
from csp_iu.scene.synthesis import similarity, synthesise
from csp_iu.scene.voids import Voids

__all__ = [
    "COLOURS",
    "FEATURES",
    "SEGMENTERS",
    "Borders",
    "BridgedGraph",
    "Chain",
    "Id",
    "Instances",
    "LineSegments",
    "Neighbours",
    "PixelSets",
    "Raster",
    "RegionGraph",
    "ScanLines",
    "ShapeGraph",
    "Voids",
    "connected_sets",
    "instance_objects",
    "intersect",
    "mask_objects",
    "segment",
    "similarity",
    "split",
    "synthesise",
]
