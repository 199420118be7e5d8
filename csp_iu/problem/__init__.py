"""From a user's files or arrays to what the algorithms work on.

Scenes, scores and pins become a `Problem`. Masks become objects, or the truth about regions.
"""

from csp_iu.problem.pins import Pins, PinSources, Point
from csp_iu.problem.preparing import Problem, prepare, prepare_regions, scene_owner
from csp_iu.problem.scene import Scene

__all__ = [
    "PinSources",
    "Pins",
    "Point",
    "Problem",
    "Scene",
    "prepare",
    "prepare_regions",
    "scene_owner",
]
