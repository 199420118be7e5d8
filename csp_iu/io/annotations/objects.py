"""Which of an image's shapes are objects of their own, and what lies under those."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.io.annotations.shapes import Drawing, Patch, Shape
from csp_iu.io.legends import IGNORED
from csp_iu.language.knowledge import KnowledgeBase
from csp_iu.scene import Id


class DrawnObject(NamedTuple):
    """One shape, or the shapes of one label in a LabelMe group."""

    label: int
    id: Id
    patches: list[Patch]
    position: int  # of its first shape


@dataclass(frozen=True, eq=False)
class LabelledShapes:
    """A drawing, with a label position or -1 for each shape. `blank` is that of all the rest."""

    drawing: Drawing
    labels: list[int]
    blank: int
    kb: KnowledgeBase

    @property
    def noun(self) -> str:
        return self.drawing.noun

    def flattened(self) -> Ints:
        """(H, W): the label on top at each pixel."""
        return self.drawing.painted(self.labels, self.blank)

    @cached_property
    def objects(self) -> list[DrawnObject]:
        """Those that hold a pixel, from the bottom up."""
        objects: dict[int | tuple[int, Id], DrawnObject] = {}
        shapes = zip(self.drawing.shapes, self.labels, self.unerased(), strict=True)
        for position, (shape, label, patch) in enumerate(shapes):
            if self._is_object(label) and patch.area:
                key = position if shape.group is None else (label, shape.group)
                new = DrawnObject(label, _id_of(shape), [], position)
                objects.setdefault(key, new).patches.append(patch)
        return list(objects.values())

    def ground(self) -> Ints:
        """(H, W): the labels of ordinary objects, or -1. No background lies under a shape."""
        ground = np.full(self.drawing.size, self.blank, np.int16)
        for shape, label in zip(self.drawing.shapes, self.labels, strict=True):
            if not self._is_object(label):
                ground[shape.pixels.window][shape.pixels.inside] = label
        if self.blank != IGNORED:
            for window, inside in (patch for each in self.objects for patch in each.patches):
                ground[window][inside & (ground[window] == self.blank)] = IGNORED
        return ground

    def ground_positions(self) -> Ints:
        """(H, W): the position of the topmost shape that is no object of its own, or -1."""
        positions = np.full(self.drawing.size, -1, np.int32)
        for position, shape in enumerate(self.drawing.shapes):
            if not self._is_object(self.labels[position]):
                positions[shape.pixels.window][shape.pixels.inside] = position
        return positions

    def numbered(self, label: int) -> Ints:
        """(H, W): the position among `objects` of the topmost one with this label, or -1."""
        numbers = np.full(self.drawing.size, -1, np.int32)
        for number, each in enumerate(self.objects):
            for window, inside in each.patches if each.label == label else ():
                numbers[window][inside] = number
        return numbers

    def _is_eraser(self, label: int) -> bool:
        return label in (IGNORED, self.blank)

    def _is_object(self, label: int) -> bool:
        return not self._is_eraser(label) and self.kb.labels[label].instances is not False

    def unerased(self) -> list[Patch]:
        """Each shape less the background and ignored shapes on top of it, which cut its holes."""
        patches = [shape.pixels for shape in self.drawing.shapes]
        if not any(map(self._is_eraser, self.labels)):
            return patches
        erased = np.zeros(self.drawing.size, np.bool_)
        for position in reversed(range(len(patches))):
            window, inside = patches[position]
            if self._is_eraser(self.labels[position]):
                erased[window] |= inside
            else:
                patches[position] = Patch(window, inside & ~erased[window])
        return patches


def _id_of(shape: Shape) -> Id:
    return shape.id if shape.group is None else f"group {shape.group}"
