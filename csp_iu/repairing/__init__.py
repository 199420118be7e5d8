"""The smallest change that makes a mask obey the rules.

Objects that break a rule are cut into pieces, which become the regions of an ordinary network.
The pieces grow finer wherever the change ends, and every candidate is judged as a finished mask.
"""

from csp_iu.repairing.changes import Change, list_changes
from csp_iu.repairing.coarse_to_fine import Mended, mend_mask
from csp_iu.repairing.judged_mask import JudgedMask

__all__ = ["Change", "JudgedMask", "Mended", "list_changes", "mend_mask"]
