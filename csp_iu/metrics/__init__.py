"""How well labels agree with true ones: by pixel, by area, and by the distance between surfaces.

Labels are positions in a knowledge base, and -1 where there is none. A confusion matrix has a row
for each true label and a column for each given one. This package reads no files.
"""

from csp_iu.metrics.agreement import Agreement, mean_of_known
from csp_iu.metrics.counting import (
    CrossTable,
    area_unit,
    correct_pixels,
    cross_table,
    region_accuracy,
    region_confusion,
    truth_histogram,
)
from csp_iu.metrics.surfaces import SurfaceDistances, surface_distances

__all__ = [
    "Agreement",
    "CrossTable",
    "SurfaceDistances",
    "area_unit",
    "correct_pixels",
    "cross_table",
    "mean_of_known",
    "region_accuracy",
    "region_confusion",
    "surface_distances",
    "truth_histogram",
]
