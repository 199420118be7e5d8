"""Can a land-cover map have no patch under a hectare, and stay as close to the image as can be?

Usage: land_cover.py [FOLDER], where FOLDER has the Landsat 7 bands of GRASS GIS's North Carolina
sample, lsat7_2000_10.tif to lsat7_2000_70.tif. Without it, a small scene is drawn.
Needs the geo extra. Writes land-cover.tif, land-cover.gpkg and land-cover.png.
"""

import sys
from pathlib import Path

import numpy as np
import rasterio

import csp_iu
from csp_iu.io.masks import write_labels

BANDS = {"blue": 10, "green": 20, "red": 30, "nir": 40, "swir1": 50, "swir2": 70}
LOOKS = """
features:
  ndvi: (nir - red) / (nir + red)
labels:
  water:
    color: "#2b6cb0"
    looks:
      ndvi: {range: [-1, 0], veto: false}
      swir1: {range: [0, 45], veto: false}
  forest:
    color: "#276749"
    looks:
      ndvi: {range: [0, 0.5], veto: false}
      swir1: {range: [45, 95], veto: false}
  field:
    color: "#c6d870"
    looks:
      ndvi: {range: [0, 0.5], veto: false}
      swir1: {range: [95, 200], veto: false}
  built:
    color: "#c05640"
    looks:
      ndvi: {range: [-0.5, 0], veto: false}
      swir1: {range: [55, 255], veto: false}
ignore: [255]
segmenter: {method: auto, regions: 4000}
smoothing: 0.12
"""


def draw_bands():
    """A forest with a lake, a town, and a clearing of half a hectare."""
    pixels = np.full((40, 40, 6), (70, 55, 45, 70, 70, 40), np.uint8)
    pixels[4:14, 4:16] = 70, 50, 40, 18, 15, 12
    pixels[22:, 20:] = 110, 100, 110, 65, 110, 90
    pixels[28:30, 6:9] = 75, 65, 60, 110, 130, 60
    place = {"crs": "EPSG:32119", "transform": rasterio.Affine(30, 0, 630_000, 0, -30, 228_000)}
    for band, number in enumerate(BANDS.values()):
        name = f"lsat7_2000_{number}.tif"
        with rasterio.open(name, "w", "GTiff", 40, 40, 1, dtype="uint8", **place) as file:
            file.write(pixels[..., band], 1)
    return Path()


folder = Path(sys.argv[1]) if len(sys.argv) > 1 else draw_bands()
scene = csp_iu.Scene.from_bands(
    {name: folder / f"lsat7_2000_{number}.tif" for name, number in BANDS.items()}
)
looks = csp_iu.parse_knowledge(LOOKS)
kb = csp_iu.add_rules(looks, ["every object has area >= 1 ha"])

before = csp_iu.check(
    csp_iu.interpret(scene, looks).label_map, kb, image=folder / "lsat7_2000_10.tif"
)
result = csp_iu.interpret(scene, kb)
write_labels("land-cover.tif", result.position_map, kb, scene.georeference)
csp_iu.save_objects(result, "land-cover.gpkg")
result.overlay().save("land-cover.png")

print(f"without the rule, patches under 1 ha: {len(before.violations)}")
print(f"with it: {len(csp_iu.check('land-cover.tif', kb).violations)} ({result.status})")
for label, share in result.shares.items():
    print(f"{label:8}{share:6.1%}")
