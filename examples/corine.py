"""Can a classifier's speckled map meet a specification: 25 ha at least, and 100 m wide?

Usage: corine.py [MAP], where MAP has the seven classes of GRASS GIS's North Carolina sample.
Without it, a small map is drawn. Needs the geo extra. Writes the folder corine.
"""

import sys

import numpy as np
import rasterio

import csp_iu


def drawn():
    """A forest and a town, with a road too narrow to map, a copse of shrubs, and noise."""
    rng, values = np.random.default_rng(0), np.full((60, 80), 5, np.uint8)
    values[:, 50:] = values[28:30, 10:50] = 1
    values[8:16, 46:54] = 4
    noisy = np.where(rng.random(values.shape) < 0.05, rng.integers(1, 8, values.shape), values)
    place = {"crs": "EPSG:32119", "transform": rasterio.Affine(30, 0, 630_000, 0, -30, 228_000)}
    with rasterio.open("map.tif", "w", "GTiff", 80, 60, 1, dtype="uint8", **place) as file:
        file.write(noisy, 1)
    return "map.tif"


path = sys.argv[1] if len(sys.argv) > 1 else drawn()
result = csp_iu.repair(path, "corine")
result.save("corine")

print(f"violations before: {len(csp_iu.check(path, 'corine').violations):,}")
print(f"after: {len(result.violations)}, with {result.changed_pixels:,} pixels changed")
