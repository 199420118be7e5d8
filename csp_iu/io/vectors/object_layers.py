"""Objects as polygons, in a GeoPackage or a GeoJSON file."""

from functools import partial
from pathlib import Path

import numpy as np

from csp_iu.errors import InputError
from csp_iu.geodesy import Georeference
from csp_iu.io.output import withdraw
from csp_iu.io.paths import holding_file, member_name
from csp_iu.io.pixels.maps import geo_library
from csp_iu.io.runs.earlier import announce, set_aside
from csp_iu.io.runs.run import current_run
from csp_iu.io.vectors.geopackage import is_geopackage, layer_names, replace_layer, sign
from csp_iu.io.vectors.writing import LIBRARIES, NewLayer, add_layer, new_package, write_geojson

OBJECTS = "objects"
_FORMATS = (".gpkg", ".geojson")


def require_format(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"objects need a file that ends in {' or '.join(_FORMATS)}", path)
    for name in LIBRARIES:
        geo_library(name)


def require_writable(path: Path, place: Georeference | None) -> None:
    """Refuse a file that cannot hold the objects of an input that lies at this place."""
    require_format(path)
    if path.suffix.lower() == ".geojson" and (place is None or place.crs is None):
        raise InputError("GeoJSON is in WGS 84, and this input has no CRS; write a .gpkg", path)


def adds_a_layer(path: Path) -> bool:
    """Whether objects would join what is in this file, rather than replace it."""
    return path.suffix.lower() == ".gpkg" and is_geopackage(path)


def protect_layer(path: Path, source: Path) -> None:
    """Refuse to write objects over the layer that `source`, such as `a.gpkg/fields`, stands for."""
    file = holding_file(source)
    if not (file.is_file() and adds_a_layer(path) and path.samefile(file)):
        return
    named = member_name(source)
    layers = layer_names(file) if named is None else {named.lower()}
    if OBJECTS in layers:
        problem = f"the layer '{OBJECTS}' would replace an input; write it to another file"
        raise InputError(f"{problem}, or name another layer to read, as in {file.name}/LAYER", path)


def write_outlines(path: Path, layer: NewLayer) -> None:
    """Write the layer of objects where `require_writable` allows. Other layers stay."""
    if path.suffix.lower() == ".geojson":
        write_geojson(path, layer)
    elif is_geopackage(path):
        replace_layer(path, OBJECTS, partial(_add_signed, layer=layer))
    else:
        with new_package(path) as package:
            _add_signed(package, layer)
            if current_run() is None and path.is_file() and path.stat().st_size:
                announce(list(set_aside(path.parent, [path.name])))


def withdraw_outlines(path: Path) -> None:
    """Leave no earlier objects to pass for those of a run that has none."""
    if not adds_a_layer(path):
        withdraw(path)
    elif OBJECTS in layer_names(path):
        write_outlines(path, NewLayer(OBJECTS, np.empty(0, object), {}, None))


def _add_signed(package: Path, layer: NewLayer) -> None:
    add_layer(package, layer)
    sign(package, layer.name)
