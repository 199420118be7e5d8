"""Instances: objects that a file tells apart by id, even in pieces or against each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Ints

Id = int | str


class Instances(NamedTuple):
    """Region i is part of instance `of_region[i]`, or of none at -1.

    Each instance has an id, which follows the `noun` in messages: "annotation 7", "line 3".
    """

    of_region: Ints
    ids: Sequence[Id]
    noun: str

    def joins(self, touching: Ints) -> Ints:
        """The touching pairs that are in no instance, and a chain through each instance."""
        ordinary = touching[(self.of_region[touching] < 0).all(axis=1)]
        members = np.flatnonzero(self.of_region >= 0)
        members = members[np.argsort(self.of_region[members], kind="stable")]
        links = np.column_stack([members[:-1], members[1:]])
        return np.concatenate([ordinary, links[np.diff(self.of_region[members]) == 0]])

    def of_regions(self, regions: Ints) -> "Instances":
        """For a graph whose regions are made from these."""
        return self._replace(of_region=self.of_region[regions])

    def ids_in(self, regions: Ints) -> list[Id]:
        """The ids of the instances that these regions are part of, in that order."""
        numbers = dict.fromkeys(self.of_region[regions].tolist())
        return [self.ids[number] for number in numbers if number >= 0]
