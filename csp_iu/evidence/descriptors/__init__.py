"""Descriptors: the numbers by which a classifier knows a region.

Their definitions are part of the format of saved models. Never change what a group computes:
add a group under a new name. tests/evidence/test_saved_model.py holds them to this.
"""

from csp_iu.evidence.descriptors.canvas import Canvas, Sites
from csp_iu.evidence.descriptors.describer import GROUPS, Describer

__all__ = ["GROUPS", "Canvas", "Describer", "Sites"]
