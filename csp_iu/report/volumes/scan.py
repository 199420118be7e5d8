"""The image under a volume's labels, in grey, windowed to show what is labelled."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools
from csp_iu.scene import Raster
from csp_iu.scene.runs import Runs

_SAMPLES = 100_000
_FEWEST_LABELLED = 50  # Fewer samples than this say too little of the labelled tissue.
_LABELLED_PERCENTILES = (20, 80)
_WHOLE_PERCENTILES = (0.5, 99.9)
# The window reaches this many times the labelled range beyond it, so that the surroundings show.
_WIDENING = 2.5


@dataclass(frozen=True, eq=False)
class Scan:
    """The image's first band. `low` is drawn black and `high` white."""

    values: NDArray[Any]
    low: float
    high: float

    @classmethod
    def windowed(cls, raster: Raster, runs: Runs, is_labelled: Bools) -> Self:
        """`is_labelled` marks regions, and has a last entry for the ignored voxels."""
        values = raster.pixels[..., 0]
        # A regular step could fall in with the length of the lines.
        cells = np.sort(np.random.default_rng(0).integers(values.size, size=_SAMPLES))
        if raster.valid is not None:
            cells = cells[raster.valid.flat[cells]]
        if not len(cells):
            return cls(values, 0, 1)
        sample = values[np.unravel_index(cells, values.shape)].astype(np.float64)
        low, high = np.percentile(sample, _WHOLE_PERCENTILES)
        labelled = sample[is_labelled[runs.regions_at(cells)]]
        if len(labelled) >= _FEWEST_LABELLED:
            darker, lighter = np.percentile(labelled, _LABELLED_PERCENTILES)
            if margin := _WIDENING * (lighter - darker):
                low = max(darker - margin, min(low, darker))
                high = min(lighter + margin, max(high, lighter))
        if low == high:
            low, high = sample.min(), sample.max()
        return cls(values, float(low), float(high))

    def grey(self, window: tuple[int | slice, ...]) -> NDArray[np.uint8]:
        levels = (self.values[window] - np.float64(self.low)) * (255 / (self.high - self.low or 1))
        return np.asarray(np.nan_to_num(levels, copy=False).clip(0, 255).round(), np.uint8)
