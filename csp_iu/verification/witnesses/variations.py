"""Random changes to a would-be witness, for a local search: to its sizes, labels and colours."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.verification.witnesses.layouts import Layout, Layouts
from csp_iu.verification.witnesses.witness import Witness

_MOST_CELLS_ADDED_TO = 9  # along one axis
_LONGEST_FREE_SIDE = 48  # in pixels: enough for the ratios and shares that rules commonly name
_STRETCH = 4  # Sides run to this many times the longest that the rules suggest.


class Variations:
    """`labels` may be painted, `colours` has each label's choices, and `grains` those of all."""

    def __init__(
        self,
        layouts: Layouts,
        labels: Sequence[int],
        colours: Sequence[Floats],
        grains: Sequence[float],
        has_instances: bool,
    ) -> None:
        self._layouts, self._labels, self._colours, self._grains = layouts, labels, colours, grains
        self._has_instances, self._random = has_instances, np.random.default_rng(0)

    def of(self, scene: Witness) -> Witness:
        changes = [self._resized] * 3 + [self._reshaped] * 3
        changes += [self._enlarged, self._repainted, self._repainted, self._with_line, self._cut]
        changes += [self._rescaled] if scene.layout.metres else []
        changes += [self._recoloured] * 4 if scene.needs_image else []
        changes += [self._split] if self._has_instances else []
        while True:
            scene = changes[self._random.integers(len(changes))](scene)
            if self._random.integers(3):  # One time in three, another change follows.
                return scene

    def _side(self, old: int, metres: float | None) -> int:
        """A length in pixels: near the old one, near one that the rules suggest, or any."""
        random, suggested = self._random, self._layouts.sides(metres)
        longest = max(_LONGEST_FREE_SIDE, _STRETCH * max(suggested))
        sides = (
            old + random.choice([-1, 1]),
            old * 2 ** random.uniform(-1, 1),
            random.choice(suggested) + random.integers(-1, 2),
            longest ** random.random(),
            longest ** random.random(),
        )
        return int(np.clip(round(sides[random.integers(len(sides))]), 1, longest))

    def _with_side(self, scene: Witness, axis: int, lines: Ints) -> Witness:
        sides = [each.copy() for each in scene.layout.sides]
        sides[axis][lines] = self._side(int(sides[axis][lines[0]]), scene.layout.metres)
        return _with_cells(scene, scene.cells, sides)

    def _resized(self, scene: Witness) -> Witness:
        """One row or column."""
        axis = int(self._random.integers(scene.cells.ndim))
        return self._with_side(scene, axis, self._random.integers(scene.cells.shape[axis], size=1))

    def _reshaped(self, scene: Witness) -> Witness:
        """All the rows, or columns, or both, that hold some label: its objects stay alike."""
        cells = np.nonzero(scene.cells == self._random.choice(np.unique(scene.cells)))
        axes = range(scene.cells.ndim)
        choices = [*([axis] for axis in axes), axes]
        for axis in choices[self._random.integers(len(choices))]:
            scene = self._with_side(scene, axis, cells[axis])
        return scene

    def _enlarged(self, scene: Witness) -> Witness:
        """No cell stays below some size."""
        layout = scene.layout
        least = self._random.choice(self._layouts.sides(layout.metres))
        return _with_cells(scene, scene.cells, [np.maximum(each, least) for each in layout.sides])

    def _rescaled(self, scene: Witness) -> Witness:
        metres = self._layouts.random_scale(self._random)
        return replace(scene, layout=replace(scene.layout, metres=metres))

    def _repainted(self, scene: Witness) -> Witness:
        """A cell, or all the cells of its label, in another label."""
        cells = scene.cells.copy()
        cell = tuple(self._random.integers(cells.shape))
        chosen = cell if self._random.integers(4) else cells == cells[cell]
        cells[chosen] = self._random.choice(self._labels)
        return _with_cells(scene, cells, scene.layout.sides)

    def _with_line(self, scene: Witness) -> Witness:
        """One more row or column: a copy of its neighbour, or all of one label."""
        axis = int(self._random.integers(scene.cells.ndim))
        if (count := scene.cells.shape[axis]) >= _MOST_CELLS_ADDED_TO:
            return scene
        at = int(self._random.integers(count + 1))
        scene = _with_lines(scene, axis, np.insert(np.arange(count), at, min(at, count - 1)))
        if self._random.integers(2):
            scene.cells.swapaxes(0, axis)[at] = self._random.choice(self._labels)
        return _with_cells(scene, scene.cells, scene.layout.sides)

    def _cut(self, scene: Witness) -> Witness:
        """One row or column fewer."""
        axis = int(self._random.integers(scene.cells.ndim))
        if (count := scene.cells.shape[axis]) == 1:
            return scene
        return _with_lines(scene, axis, np.delete(np.arange(count), self._random.integers(count)))

    def _split(self, scene: Witness) -> Witness:
        return replace(scene, is_split=not scene.is_split)

    def _recoloured(self, scene: Witness) -> Witness:
        label = self._random.choice(np.unique(scene.cells))
        colours, grain = scene.colours.copy(), scene.grain.copy()
        if label >= 0 and len(self._colours[label]):
            colours[label] = self._random.choice(self._colours[label])
            grain[label] = self._random.choice(self._grains)
        return replace(scene, colours=colours, grain=grain)


def _with_lines(scene: Witness, axis: int, lines: Ints) -> Witness:
    sides = list(scene.layout.sides)
    sides[axis] = sides[axis][lines]
    return _with_cells(scene, scene.cells.take(lines, axis), sides)


def _with_cells(scene: Witness, cells: Ints, sides: Sequence[Ints]) -> Witness:
    layout = Layout.of(sides, scene.layout.metres, cells < 0)
    return replace(scene, cells=cells, layout=layout)
