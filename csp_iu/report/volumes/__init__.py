"""Volumes as three orthogonal slices. A `Study` says what to show, and a sheet or a page shows it.

Slices are read from runs, so nothing here makes an array as large as the volume.
"""

from csp_iu.report.volumes.sheets import sheet, slice_thumbnail
from csp_iu.report.volumes.studies import (
    check_page,
    check_study,
    interpretation_page,
    interpretation_study,
    repair_page,
    repair_study,
)
from csp_iu.report.volumes.study import Study

__all__ = [
    "Study",
    "check_page",
    "check_study",
    "interpretation_page",
    "interpretation_study",
    "repair_page",
    "repair_study",
    "sheet",
    "slice_thumbnail",
]
