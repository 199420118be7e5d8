"""The columns and the legend that several layers have."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.geometry import Grid
from csp_iu.io.vectors.styles import Category, Style
from csp_iu.io.vectors.writing import Columns
from csp_iu.language import KnowledgeBase
from csp_iu.scene import PixelSets

GREY = (200, 200, 200)


def texts(cells: Iterable[str | None]) -> NDArray[Any]:
    return np.fromiter(cells, object)


def area_columns(sets: PixelSets, grid: Grid) -> Columns:
    """Each set's pixels and, wherever rules could use them, square metres."""
    if not grid.has_metres:
        return {"area": sets.area}
    steps = sets.area
    if (varying := grid.size_steps) is not None:
        steps = sets.spans.weighed(*varying, sets.count)
    return {"area": sets.area, "area_m2": steps * float(grid.step_in("m2"))}


def label_style(column: str, kb: KnowledgeBase, names: Iterable[str | None]) -> Style:
    """A legend of the labels that are among a column's values."""
    present = set(names)
    labels = [label for label in kb.labels if label.name in present]
    categories = [Category(label.name, label.name, label.color) for label in labels]
    if len(labels) < len(present):
        categories.append(Category("", "no label", GREY))
    return Style(column, categories)
