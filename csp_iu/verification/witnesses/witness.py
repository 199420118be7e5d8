"""A scene drawn from a few cells."""

from dataclasses import dataclass
from functools import reduce
from operator import xor

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.language import KnowledgeBase
from csp_iu.scene import Raster, mask_objects
from csp_iu.verification.witnesses.layouts import Layout


@dataclass(frozen=True, eq=False)
class Witness:
    """A scene that obeys every hard rule.

    `cells` holds label positions, or -1 where ignored. `colours` (labels + 1, bands) gives each
    label band values that one of its looks admits, where any are known. Its pixels lie above and
    below those in turn, by its entry in `grain`. `bands` is None for a photo. `needs_image` says
    that the rules read those values. With `is_split`, each cell of a label with instances is one.
    """

    cells: Ints
    layout: Layout
    colours: Floats
    grain: Floats
    bands: tuple[str, ...] | None
    needs_image: bool
    is_split: bool = False

    @property
    def labels(self) -> list[int]:
        return [label for label in np.unique(self.cells).tolist() if label >= 0]

    @property
    def slices(self) -> Ints:
        """(slices, rows, columns): the cells from front to back. A plane is one slice."""
        return self.cells[None] if self.cells.ndim == 2 else self.cells.swapaxes(0, 1)

    @property
    def size_text(self) -> str:
        """Such as `30x20 px`."""
        return f"{self.layout.grid} {self.layout.grid.unit_name()}"

    @property
    def mask(self) -> Ints:
        """Each pixel's label position, or -1."""
        return self.layout.enlarged(self.cells.astype(np.int16))

    def instances(self, kb: KnowledgeBase) -> Ints | None:
        """A number for each pixel, which tells instances apart. None if no label has any."""
        if kb.instance_label is None:
            return None
        if self.is_split:
            return self.layout.enlarged(np.arange(self.cells.size).reshape(self.cells.shape))
        pieces = mask_objects(np.where(self.cells == kb.instance_label, 0, -1), kb.connectivity)
        return self.layout.enlarged(pieces.region_map)

    @property
    def raster(self) -> Raster:
        mask = self.mask
        shades = self.colours + np.multiply.outer([1, -1], self.grain)[..., None]
        if self.bands is None:
            shades = shades.round().clip(0, 255).astype(np.uint8)
        is_odd = np.ix_(*((np.arange(size) % 2).astype(np.int8) for size in mask.shape))
        return Raster(shades[reduce(xor, is_odd), mask], bands=self.bands)
