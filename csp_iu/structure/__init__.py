"""Structure above single rules: objects made of parts, and the comparison of scene classes.

Matching reduces to networks for the ordinary solvers. Nothing here reads or writes a file.
"""

from csp_iu.structure.classes import comparable_costs
from csp_iu.structure.matching import Instance, Part, Parts, match_model

__all__ = ["Instance", "Part", "Parts", "comparable_costs", "match_model"]
