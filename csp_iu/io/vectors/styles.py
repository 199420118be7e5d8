"""Styles in the form that QGIS keeps in a GeoPackage, and applies when it opens a layer."""

import sqlite3
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from csp_iu.language import Color

_NAME = "csp-iu"
_QGIS_VERSION = "3.22.0"  # Later versions read its styles.
_OUTLINE_MILLIMETRES = 0.15
_OUTLINE_SHADE = 0.6  # Darker than the fill, to part neighbours of one colour.
_COLUMNS = {
    "f_table_catalog": "TEXT(256)",
    "f_table_schema": "TEXT(256)",
    "f_table_name": "TEXT(256)",
    "f_geometry_column": "TEXT(256)",
    "styleName": "TEXT(30)",
    "styleQML": "TEXT",
    "styleSLD": "TEXT",
    "useAsDefault": "BOOLEAN",
    "description": "TEXT",
    "owner": "TEXT(30)",
    "ui": "TEXT(30)",
    "update_time": "DATETIME",
}


class Category(NamedTuple):
    """A line of a legend. The one whose `value` is empty takes all other values, and nulls."""

    value: str
    text: str
    color: Color


class Style(NamedTuple):
    """A colour for each value of one column."""

    column: str
    categories: Sequence[Category]
    opacity: float = 1.0


def store_style(package: sqlite3.Connection, layer: str, style: Style) -> None:
    """Replace csp-iu's own style for a layer. A user's styles stay, and so does their default."""
    if not _has_style_table(package):
        return
    saved = "SELECT rowid, styleQML, description FROM layer_styles WHERE f_table_name = ?"
    for row, text, description in package.execute(saved, (layer,)).fetchall():
        if description == _signature(str(text)):
            package.execute("DELETE FROM layer_styles WHERE rowid = ?", (row,))
    defaults = "SELECT 1 FROM layer_styles WHERE f_table_name = ? AND useAsDefault"
    geometry = "SELECT column_name FROM gpkg_geometry_columns WHERE table_name = ?"
    text = _qml(style)
    values = {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": layer,
        "f_geometry_column": package.execute(geometry, (layer,)).fetchone()[0],
        "styleName": _NAME,
        "styleQML": text,
        "useAsDefault": not package.execute(defaults, (layer,)).fetchall(),
        "description": _signature(text),
    }
    marks = ", ".join("?" * len(values))
    statement = f"INSERT INTO layer_styles ({', '.join(values)}) VALUES ({marks})"
    package.execute(statement, list(values.values()))


def _has_style_table(package: sqlite3.Connection) -> bool:
    """Make QGIS's table if there is none. False if another kind of table has its name."""
    present = package.execute("SELECT name FROM pragma_table_info('layer_styles')").fetchall()
    if present:
        return {name for (name,) in present} >= _COLUMNS.keys()
    columns = ", ".join(f"{name} {kind}" for name, kind in _COLUMNS.items())
    key = "id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"
    package.execute(f"CREATE TABLE layer_styles ({key}, {columns})")
    package.execute(
        "INSERT INTO gpkg_contents (table_name, data_type, identifier) "
        "VALUES ('layer_styles', 'attributes', 'layer_styles')"
    )
    return True


def _signature(text: str) -> str:
    """It no longer fits a style that a user has saved over."""
    return f"Written by csp-iu ({sha256(text.encode()).hexdigest()[:32]})"


def _qml(style: Style) -> str:
    root = Element("qgis", version=_QGIS_VERSION, styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="categorizedSymbol", attr=style.column)
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    for number, (value, text, color) in enumerate(style.categories):
        name = str(number)
        SubElement(categories, "category", value=value, label=text, symbol=name, render="true")
        symbol = SubElement(symbols, "symbol", type="fill", name=name, alpha="1")
        fill = SubElement(symbol, "layer", {"class": "SimpleFill"})
        options = SubElement(fill, "Option", type="Map")
        settings = {
            "color": _rgba(color, 1, style.opacity),
            "outline_color": _rgba(color, _OUTLINE_SHADE, 1),
            "outline_width": str(_OUTLINE_MILLIMETRES),
        }
        for key, setting in settings.items():
            SubElement(options, "Option", type="QString", name=key, value=setting)
    return tostring(root, encoding="unicode")


def _rgba(color: Color, shade: float, opacity: float) -> str:
    channels = (*(shade * channel for channel in color), 255 * opacity)
    return ",".join(str(round(channel)) for channel in channels)
