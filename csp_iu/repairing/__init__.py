"""The change that a careful person would make to a mask, so that it obeys the rules.

The mask is cut into its objects and a few edits to them. These pieces become the regions of an
ordinary network, and every candidate is judged as a finished mask. The pieces of a map of polygons
are its parcels.
"""

from csp_iu.repairing.changes import Change, large_gains, large_losses, list_changes
from csp_iu.repairing.instances import InstanceMask, mend_instances
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.repairing.parcel_mask import ParcelMask
from csp_iu.repairing.parcels import mend_parcels
from csp_iu.repairing.proof import Mended
from csp_iu.repairing.search import mend_mask
from csp_iu.repairing.terms import exact_part

__all__ = [
    "Change",
    "InstanceMask",
    "JudgedMask",
    "Mended",
    "ParcelMask",
    "exact_part",
    "large_gains",
    "large_losses",
    "list_changes",
    "mend_instances",
    "mend_mask",
    "mend_parcels",
]
