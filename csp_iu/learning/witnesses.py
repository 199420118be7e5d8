"""Masks as the judge sees them, to bear witness for or against a rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.geodesy import Georeference
from csp_iu.geometry import Grid
from csp_iu.judge import Setting, offences_against
from csp_iu.language import KnowledgeBase, Rule
from csp_iu.scene import RegionGraph

_LEAST_LABELLED = 0.8
_LEAST_CONTACT = 0.5


@dataclass(frozen=True, eq=False)
class Witness:
    """A mask whose regions are its objects."""

    setting: Setting
    labels: Ints
    present: frozenset[int]

    @classmethod
    def of(cls, mask: Ints, kb: KnowledgeBase, place: Georeference | None = None) -> Self | None:
        """None for a mask that hides what touches what: scribbles, or gaps along the borders."""
        labelled = mask >= 0
        if labelled.mean() < _LEAST_LABELLED:
            return None
        graph = RegionGraph.from_segments(mask, None, labelled, Grid.of(mask.shape, place))
        contact = int(graph.borders.length.sum())
        gaps = sum(np.count_nonzero(np.diff(labelled, axis=axis)) for axis in range(2))
        if contact < _LEAST_CONTACT * (contact + gaps / 2):
            return None
        return cls(Setting(graph, kb), graph.ids.astype(np.int64), frozenset(graph.ids.tolist()))

    def obeys(self, rule: Rule) -> bool:
        return not len(offences_against(self.setting, rule, self.labels))


def showing(witnesses: Sequence[Witness], subject: int, *any_of: int) -> list[Witness]:
    """The masks that have the subject and, if any are given, one of the other labels."""
    with_subject = [each for each in witnesses if subject in each.present]
    return [each for each in with_subject if not any_of or not each.present.isdisjoint(any_of)]
