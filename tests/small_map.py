"""Small maps, and plain readers for the layers that are written of them."""

import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio.features import rasterize

CRS = "EPSG:32632"
TRANSFORM = rasterio.Affine(10, 0, 512_000, 0, -10, 6_247_000)
LABELS = """\
labels:
  grass: {value: 1, color: "#00ff00"}
  water: {value: 2, color: "#0000ff"}
  town: {value: 3, color: "#ff0000"}
ignore: [9]
"""


def drawn(picture):
    """Digits as values, with a dot for grass."""
    return np.array([list(map(int, row)) for row in picture.replace(".", "1").split()], np.uint8)


def write_map(path, pixels, crs=CRS, transform=TRANSFORM, **options):
    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    count, height, width = bands.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, crs, transform, bands.dtype, **options
    ) as file:
        file.write(bands)
    return path


def write_rules(*rules, labels=LABELS):
    Path("kb.yaml").write_text(labels + "rules:\n" + "".join(f"  - {each}\n" for each in rules))
    return "kb.yaml"


def query(path, statement, *values):
    with closing(sqlite3.connect(path)) as package:
        package.row_factory = sqlite3.Row
        return list(map(dict, package.execute(statement, values)))


def cells(path, layer, *columns):
    """As SQLite has them, so that a null is None and a long number is exact."""
    rows = query(path, f"SELECT * FROM {layer}")
    return [tuple(row[name] for name in columns) for row in rows]


def shapes(path, layer):
    import pyogrio
    import shapely

    return list(shapely.from_wkb(pyogrio.raw.read(path, layer=layer, columns=[])[2]))


def pixels_of(shape, size, transform=TRANSFORM):
    """The (row, column) of each pixel in a shape, by GDAL."""
    inside = rasterize([shape], size, transform=transform)
    return set(map(tuple, np.argwhere(inside).tolist()))


def legend(path, layer):
    """The column that a layer's default style goes by, and the colour of each line."""
    default = "SELECT styleQML FROM layer_styles WHERE f_table_name = ? AND useAsDefault"
    (row,) = query(path, default, layer)
    renderer = ElementTree.fromstring(row["styleQML"]).find("renderer-v2")
    colour = "symbols/symbol[@name='{}']//Option[@name='color']"
    return renderer.get("attr"), {
        each.get("label"): renderer.find(colour.format(each.get("symbol"))).get("value")
        for each in renderer.iterfind("categories/category")
    }
