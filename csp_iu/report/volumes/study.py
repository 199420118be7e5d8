"""What is shown of a volume: its labellings, and the places that deserve a look."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.geometry import Grid
from csp_iu.language import Color, KnowledgeBase
from csp_iu.report.volumes.places import Finding
from csp_iu.report.volumes.scan import Scan
from csp_iu.scene import RegionGraph

# The level that ends the name of a vertebra or the like, as in `vertebrae_T12`.
_LEVEL = re.compile(r"(?<![^\W_])[A-Za-z]\d{1,2}$")


class Swatch(NamedTuple):
    """How a label is drawn. Its short `tag` is written where its name does not fit."""

    name: str
    colour: Color
    tag: str = ""


class Labelling(NamedTuple):
    """`labels` has a position among the study's swatches, or -1, for each region."""

    title: str
    graph: RegionGraph
    labels: Ints

    @property
    def padded(self) -> Ints:
        """`labels`, in which region -1 finds the label -1."""
        return np.append(self.labels, -1)

    def label_at(self, index: Ints) -> int:
        runs = self.graph.runs
        cells = np.ravel_multi_index(tuple(index[:, None]), runs.shape)
        return int(self.padded[runs.regions_at(cells)][0])

    @property
    def outlined(self) -> Ints:
        """Like `padded`: a number for each region, such that outlines run where these differ."""
        if self.graph.instances is None:
            return self.padded
        return np.append(np.arange(len(self.labels)), -1)


@dataclass(frozen=True, eq=False)
class Study:
    """Labellings of one grid. The regions of its findings are those of the first."""

    swatches: Sequence[Swatch]
    labellings: Sequence[Labelling]
    findings: Sequence[Finding]
    is_compared: bool = False  # Whether the second labelling is shown beside the first.
    has_background: bool = True

    @property
    def grid(self) -> Grid:
        return self.labellings[0].graph.geometry

    @property
    def shown(self) -> Sequence[Labelling]:
        return self.labellings[: 2 if self.is_compared else 1]

    @cached_property
    def background(self) -> int:
        """The label that is left clear, or -1. It is so named, or has most of the corners."""
        if not self.has_background:
            return -1
        names = [swatch.name.casefold() for swatch in self.swatches]
        if "background" in names:
            return names.index("background")
        corners = np.array(list(product(*((0, size - 1) for size in self.grid.shape))))
        ((label, count),) = Counter(map(self.labellings[0].label_at, corners)).most_common(1)
        return label if 2 * count > len(corners) else -1

    def is_drawn(self, labels: Ints) -> Bools:
        return np.asarray((labels >= 0) & (labels != self.background))

    @cached_property
    def scan(self) -> Scan | None:
        first = self.labellings[0]
        if (raster := first.graph.raster) is None:
            return None
        return Scan.windowed(raster, first.graph.runs, self.is_drawn(first.padded))


def swatches_of(kb: KnowledgeBase) -> list[Swatch]:
    """A label's tag is its level, such as `T12`, if no other has that, and else its value."""
    levels = [found[0] if (found := _LEVEL.search(name)) else None for name in kb.label_names]
    counts = Counter(levels)
    return [
        Swatch(label.name, label.color, level if level and counts[level] == 1 else str(label.value))
        for label, level in zip(kb.labels, levels, strict=True)
    ]
