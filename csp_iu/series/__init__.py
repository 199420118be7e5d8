"""Maps through time: which rules they break, and the change that makes them obey all at once.

A series is an array (dates, rows, columns) of label positions, with -1 where a date is missing.
Rules without time go to the judge and the repair of a mask, date by date. Rules about time speak of
each pixel's *history*, and millions of pixels share a few thousand of those.
"""

from csp_iu.series.changes import DatedChange, SeriesChanges
from csp_iu.series.histories import Histories
from csp_iu.series.judged_series import DatedViolation, JudgedSeries
from csp_iu.series.mending import MendedSeries, mend_series

__all__ = [
    "DatedChange",
    "DatedViolation",
    "Histories",
    "JudgedSeries",
    "MendedSeries",
    "SeriesChanges",
    "mend_series",
]
