"""The page and the picture of a series that was checked or repaired."""

from csp_iu.report.series.page import series_page
from csp_iu.report.series.sheet import series_sheet
from csp_iu.report.series.view import SeriesView

__all__ = ["SeriesView", "series_page", "series_sheet"]
