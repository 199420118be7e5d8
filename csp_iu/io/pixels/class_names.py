"""The names of a map's classes, in the `.aux.xml` file where GDAL keeps them.

A GeoTIFF has no place for them. GDAL has two forms: category names, with which QGIS labels a
colour table, and an attribute table, from which its newer versions make the legend.
"""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from csp_iu.language.label_tables import LegendEntry

_MOST_CATEGORIES = 65_536  # Each value from 0 takes a line, and no colour table is longer.
# GDAL's numbers for the types of columns, and for their uses.
_INTEGER, _TEXT = "0", "2"
_NAME, _VALUE = "2", "5"
_COLUMNS = (
    ("Value", _INTEGER, _VALUE),
    ("Class", _TEXT, _NAME),
    ("Red", _INTEGER, "6"),
    ("Green", _INTEGER, "7"),
    ("Blue", _INTEGER, "8"),
)


def class_names_file(raster: Path) -> Path:
    return raster.with_name(f"{raster.name}.aux.xml")


def write_class_names(path: Path, classes: Sequence[LegendEntry]) -> None:
    root = Element("PAMDataset")
    band = SubElement(root, "PAMRasterBand", band="1")
    names = {each.value: each.name for each in classes}
    if min(names) >= 0 and max(names) < _MOST_CATEGORIES:
        categories = SubElement(band, "CategoryNames")
        for value in range(max(names) + 1):
            SubElement(categories, "Category").text = names.get(value)
    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    for index, column in enumerate(_COLUMNS):
        definition = SubElement(table, "FieldDefn", index=str(index))
        for tag, text in zip(("Name", "Type", "Usage"), column, strict=True):
            SubElement(definition, tag).text = text
    for index, each in enumerate(sorted(classes, key=lambda each: each.value)):
        row = SubElement(table, "Row", index=str(index))
        for cell in (each.value, each.name, *(each.color or (0, 0, 0))):
            SubElement(row, "F").text = str(cell)
    ElementTree.indent(root)
    path.write_text(ElementTree.tostring(root, encoding="unicode") + "\n", encoding="utf-8")


def read_class_names(raster: Path) -> tuple[LegendEntry, ...]:
    """Those of the first band. As in GDAL, a damaged file of names does not spoil the raster."""
    try:
        root = ElementTree.parse(class_names_file(raster)).getroot()
    except (OSError, ElementTree.ParseError):
        return ()
    if (band := root.find("PAMRasterBand[@band='1']")) is None:
        return ()
    names = dict(enumerate(each.text for each in band.iterfind("CategoryNames/Category")))
    uses = [each.findtext("Usage") for each in band.iterfind("*/FieldDefn")]
    for row in band.iterfind("GDALRasterAttributeTable/Row"):
        cells = dict(zip(uses, (each.text or "" for each in row), strict=False))
        if cells.get(_VALUE, "").removeprefix("-").isdecimal() and cells.get(_NAME):
            names[int(cells[_VALUE])] = cells[_NAME]
    return tuple(LegendEntry(name, value) for value, name in names.items() if name)
