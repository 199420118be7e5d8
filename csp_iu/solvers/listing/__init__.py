"""The labellings that a network allows: all of them in order, or the labels that they use.

A labelling is allowed when `Network.cost` is finite. Memory does not grow with the number given.
"""

from csp_iu.solvers.listing.engines import ENGINES, Labelings
from csp_iu.solvers.listing.possible import possible_labels

__all__ = ["ENGINES", "Labelings", "possible_labels"]
