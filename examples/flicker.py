"""Can yearly maps lose their flicker and their specks, and keep the true clearing?

Usage: flicker.py [MAPS], where MAPS is a file with a band for each year, or a folder with a file
for each, in MapBiomas's values. Without it, ten small maps are drawn. Writes the folder flicker.
"""

import sys

import numpy as np
import rasterio

import csp_iu

FOREST, PASTURE, WATER = 3, 15, 33
YEARS = range(2011, 2021)


def drawn():
    """A clearing that grows, a pond that shows for two years, and noise."""
    maps = np.full((len(YEARS), 60, 80), FOREST, np.uint8)
    for date, cover in enumerate(maps):
        cover[20:40, 5 : 15 + 3 * date] = PASTURE
    maps[4:6, 10:20, 55:70] = WATER
    maps[np.random.default_rng(0).random(maps.shape) < 0.01] = PASTURE
    place = {"crs": "EPSG:32622", "transform": rasterio.Affine(30, 0, 420_000, 0, -30, 260_000)}
    with rasterio.open(
        "cover.tif", "w", "GTiff", 80, 60, len(maps), dtype="uint8", **place
    ) as file:
        file.write(maps)
        file.descriptions = [str(year) for year in YEARS]
    return "cover.tif"


path = sys.argv[1] if len(sys.argv) > 1 else drawn()
result = csp_iu.repair_series(path, "amazon-series")
result.save("flicker")

print(f"violations before: {len(csp_iu.check_series(path, 'amazon-series').violations):,}")
print(f"after: {len(result.violations)}, with {result.changed_pixels:,} pixels changed")
for each in result.to_dict()["transitions"]:
    print(f"{each['from']} to {each['to']}: {each['before']:,.1f} ha, now {each['after']:,.1f}")
