"""A trained model: stages of classifiers, each of which sees what the last one made of a scene."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csp_iu.arrays import Ints, Singles
from csp_iu.evidence.classifiers import CLASSIFIERS, Arrays
from csp_iu.evidence.descriptors import Describer
from csp_iu.evidence.descriptors.context import context, context_by_place
from csp_iu.evidence.descriptors.likeness import looks_of
from csp_iu.evidence.preprocessing import Step, preprocessed
from csp_iu.scene import RegionGraph

# In format 1, a later stage sees the descriptors again, and no context by looks.
FORMAT = 2

_MOST_SPREADS = 6  # An outlier must not swamp the other columns.
_LEAST_SPREAD = 0.01  # Nor may the noise of a nearly constant column.
_ROWS_AT_ONCE = 8192  # Bounds the memory of a prediction.


def scaling_of(samples: Singles) -> Singles:
    """(2, D): each column's centre and spread."""
    return np.array([samples.mean(axis=0), np.maximum(samples.std(axis=0), _LEAST_SPREAD)])


def standardise(samples: Singles, scaling: Singles) -> Singles:
    """Centre and scale the columns in place, by a `scaling_of` some samples."""
    samples -= scaling[0]
    samples /= scaling[1]
    return np.clip(samples, -_MOST_SPREADS, _MOST_SPREADS, out=samples)


def emphasised(probabilities: Singles, emphasis: Singles | None) -> Singles:
    """Probabilities (n, L) with each label's odds multiplied by its `emphasis`."""
    if emphasis is None:
        return probabilities
    weighted = probabilities * emphasis
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Stage:
    """An ensemble of one kind of classifier, which sees only `columns` if they are given."""

    classifier: str
    scaling: Singles
    members: tuple[Arrays, ...]
    columns: Ints | None = None

    def predict(self, blocks: list[Singles], member: int | None = None) -> Singles:
        """(n, L): probabilities for blocks of columns, by one member or as the mean of all."""
        predict = CLASSIFIERS[self.classifier].predict
        members = self._widened if member is None else self._widened[member : member + 1]
        parts = []
        for start in range(0, max(len(blocks[0]), 1), _ROWS_AT_ONCE):
            rows = [block[start : start + _ROWS_AT_ONCE] for block in blocks]
            samples = standardise(np.hstack(rows, dtype=np.float32), self.scaling)
            if self.columns is not None:
                samples = samples[:, self.columns]
            parts.append(np.mean([predict(each, samples) for each in members], axis=0))
        return np.concatenate(parts, dtype=np.float32)

    @cached_property
    def _widened(self) -> list[Arrays]:
        """The members in single precision. Half precision saves space, but is slow to use."""
        return [
            {
                name: array.astype(np.float32) if array.dtype == np.float16 else array
                for name, array in member.items()
            }
            for member in self.members
        ]


@dataclass(frozen=True, eq=False)
class Cascade:
    labels: tuple[str, ...]
    describer: Describer
    stages: tuple[Stage, ...]
    preprocess: tuple[Step, ...] = ()
    emphasis: Singles | None = None  # (L,), which favours rare labels
    format: int = FORMAT

    def probabilities(self, graph: RegionGraph) -> Singles:
        """(n, L), in the order of `labels`."""
        canvas = self.describer.canvas(graph)
        descriptors = preprocessed(self.describer.describe(canvas), self.preprocess)
        probabilities = self.stages[0].predict([descriptors])
        sites, groups = canvas.sites, self.describer.groups
        for stage in self.stages[1:]:
            if self.format == 1:
                blocks = [descriptors, context_by_place(probabilities, sites, groups)]
            else:
                blocks = [context(probabilities, sites, looks_of(canvas), groups)]
            probabilities = stage.predict(blocks)
        return emphasised(probabilities, self.emphasis)
