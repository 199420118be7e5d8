"""Which registered fields are green, and which are bare?

Usage: parcels.py [FOLDER], where FOLDER has image.tif, a 16-bit Sentinel-2 image in blue, green and
red, and parcels.gpkg, the fields. Without it, a small scene is drawn.
Needs the geo extra. Writes fields.csv, fields.geojson and fields.png.
"""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
from shapely.geometry import box, mapping

import csp_iu

# Tracks and hedges part most fields, so the rule asks for nearness and not for touching.
KNOWLEDGE = """
bands: [blue, green, red]
features:
  greenness: (green - red) / (green + red)
labels:
  crop: {color: "#38a169", looks: {greenness: {range: [0.08, 0.5], veto: false}}}
  soil: {color: "#b7791f", looks: {greenness: {range: [-0.3, 0.08], veto: false}}}
rules:
  - every soil has area >= 0.5 ha
  - {rule: soil always within 30 m of crop, weight: 0.05}
"""


def draw_fields():
    """Three fields with tracks between them. The third is bare, but too small to count."""
    pixels = np.full((3, 20, 30), 900, np.uint16)
    pixels[2, :, :12] = 500
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(10, 0, 512_000, 0, -10, 6_247_200)}
    with rasterio.open("image.tif", "w", "GTiff", 30, 20, 3, dtype="uint16", **place) as file:
        file.write(pixels)
    features = [
        {"type": "Feature", "id": name, "geometry": mapping(box(west, 6_247_000, east, 6_247_200))}
        for name, west, east in [
            ("west", 512_000, 512_120),
            ("middle", 512_130, 512_270),
            ("strip", 512_280, 512_300),
        ]
    ]
    crs = {"type": "name", "properties": {"name": place["crs"]}}
    collection = {"type": "FeatureCollection", "crs": crs, "features": features}
    Path("parcels.geojson").write_text(json.dumps(collection))
    return "image.tif", "parcels.geojson"


if len(sys.argv) > 1:
    image, fields = Path(sys.argv[1], "image.tif"), Path(sys.argv[1], "parcels.gpkg")
else:
    image, fields = draw_fields()

result = csp_iu.interpret(csp_iu.Scene.from_image(image, fields), csp_iu.parse_knowledge(KNOWLEDGE))
table = result.table[["region", "plan", "label", "area", "greenness"]]
table.to_csv("fields.csv", index=False)
csp_iu.save_objects(result, "fields.geojson", with_regions=True)
result.overlay().save("fields.png")

print(f"{result.status}: {len(table)} fields; the largest that the rules changed:")
print(table[table["plan"] != table["label"]].nlargest(5, "area").to_string(index=False))
