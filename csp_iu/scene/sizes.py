"""Features of size and place in a chosen unit, such as a region's height in metres."""

from typing import TYPE_CHECKING

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.geometry import UNITS, UnitError
from csp_iu.scene import morphometry
from csp_iu.scene.region_features import FEATURES

if TYPE_CHECKING:
    from csp_iu.scene.graph import RegionGraph

# The features that are shares of the image, and the side from which each is measured.
SHARES = dict.fromkeys(("x", "left", "right", "width"), "left")
SHARES |= dict.fromkeys(("y", "top", "bottom", "height"), "top")
SHARES |= dict.fromkeys(("z", "front", "back", "depth"), "front")
# Those that are lengths in pixels.
LENGTHS = ("length", "thickness", "perimeter", "longest_segment")


def spacing_at(graph: "RegionGraph", unit: str) -> Floats:
    """(n, ndim): the distance between cells where each region lies, in `px` or a unit of length."""
    by_zone, zone_of, block_width = graph.geometry.spacings_in(unit)
    if len(by_zone) == 1:
        return np.repeat(by_zone, len(graph), axis=0)
    rows, columns = graph.anchor.T
    return np.asarray(by_zone[zone_of[rows, columns // block_width]])


def proportions(graph: "RegionGraph") -> Floats:
    """(n, ndim): the shape of each region's cells. Cells of no known size are square."""
    try:
        spacing = spacing_at(graph, "m")
    except UnitError:
        return spacing_at(graph, "px")
    return np.asarray(spacing / spacing[:, -1:])


def usual_spacing(graph: "RegionGraph") -> Floats:
    """(ndim,): the distance between cells along each axis, in the least of them."""
    spacing = np.median(proportions(graph), axis=0)
    return np.asarray(spacing / spacing.min())


def area_in(graph: "RegionGraph", unit: str) -> Floats:
    """In `px`, or in the square or cube of a unit of length."""
    if unit == "px":
        return graph.area.astype(np.float64)
    step = graph.geometry.step_in(f"m{graph.geometry.ndim}")
    size = float(step / UNITS[unit].size ** graph.geometry.ndim)
    return graph.size_steps.astype(np.float64) * size


def length_in(graph: "RegionGraph", name: str, spacing: Floats) -> Floats:
    """One of `SHARES` or `LENGTHS`, in the unit of `spacing`."""
    if name in SHARES:
        axis = graph.geometry.end(SHARES[name]).axis
        return np.asarray(graph.feature(name) * graph.geometry.shape[axis] * spacing[:, axis])
    if (spacing == spacing[:, :1]).all() or name == "longest_segment":
        power = spacing.shape[1] - 1 if name == "perimeter" else 1
        return np.asarray(graph.feature(name) * spacing.prod(axis=1) ** (power / spacing.shape[1]))
    if name == "perimeter":
        return np.asarray((morphometry.faces(graph) / spacing).sum(axis=1) * spacing.prod(axis=1))
    return FEATURES[name](graph, spacing)
