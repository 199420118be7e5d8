"""A scene drawn from a few cells."""

from dataclasses import dataclass

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.scene import Raster
from csp_iu.verification.witnesses.layouts import Layout


@dataclass(frozen=True, eq=False)
class Witness:
    """A scene that obeys every hard rule.

    `cells` holds label positions, or -1 where ignored. `colours` (labels + 1, bands) gives each
    label band values that one of its looks admits, where any are known. Its pixels lie above and
    below those in turn, by its entry in `grain`. `bands` is None for a photo. `needs_image` says
    that the rules read those values.
    """

    cells: Ints
    layout: Layout
    colours: Floats
    grain: Floats
    bands: tuple[str, ...] | None
    needs_image: bool

    @property
    def labels(self) -> list[int]:
        return [label for label in np.unique(self.cells).tolist() if label >= 0]

    @property
    def mask(self) -> Ints:
        """Each pixel's label position, or -1."""
        return self.layout.enlarged(self.cells.astype(np.int16))

    @property
    def raster(self) -> Raster:
        mask = self.mask
        shades = self.colours + np.multiply.outer([1, -1], self.grain)[..., None]
        if self.bands is None:
            shades = shades.round().clip(0, 255).astype(np.uint8)
        odd_rows, odd_columns = ((np.arange(size) % 2).astype(np.int8) for size in mask.shape)
        return Raster(shades[odd_rows[:, None] ^ odd_columns, mask], bands=self.bands)
