"""Writing layers of polygons, through GDAL."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.geodesy import Georeference
from csp_iu.io.output import atomic_write
from csp_iu.io.pixels.maps import geo_library
from csp_iu.io.vectors.geopackage import clear_history, finish_layer
from csp_iu.io.vectors.styles import Style
from csp_iu.scene import PixelSets
from csp_iu.scene.polygons import Polygons

LIBRARIES = ("pyogrio", "shapely")

# Older GDAL warns about the newest version of GeoPackage.
_PACKAGE_OPTIONS = {"VERSION": "1.2"}
_GEOJSON_OPTIONS = {"RFC7946": "YES", "COORDINATE_PRECISION": "9"}

Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class NewLayer:
    """A row for each of `shapes`, which are well-known binary or None.

    A cell is null if it is None, NaN or masked. A column of `datetime64[D]` holds dates, and one of
    `datetime64[ms]` times, whose zones may be given in GDAL's code.
    """

    name: str
    shapes: NDArray[Any]
    columns: Columns
    crs: str | None
    style: Style | None = None
    geometry_type: str = "MultiPolygon"
    package_options: Mapping[str, str] = field(default_factory=dict)  # GDAL's, for a layer
    time_zones: Mapping[str, Ints] = field(default_factory=dict)

    @classmethod
    def of_pixels(
        cls,
        name: str,
        sets: PixelSets,
        place: Georeference | None,
        columns: Columns,
        style: Style | None = None,
    ) -> Self:
        """A row for each set. Without a georeference, coordinates are columns and rows."""
        shapely = geo_library("shapely")
        points, *starts = Polygons.of(sets)
        a, b, c, d, e, f = place.transform if place else (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
        x, y = points.T
        on_map = np.column_stack([a * x + b * y + c, d * x + e * y + f])
        polygons = shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, on_map, starts)
        shapes = shapely.to_wkb(polygons)
        shapes[sets.area == 0] = None
        return cls(name, shapes, columns, place.crs if place else None, style)


def can_write_layers() -> bool:
    return all(map(find_spec, LIBRARIES))


def write_package(path: Path, layers: Sequence[NewLayer]) -> Path:
    """Write a GeoPackage of just these layers. The same layers give the same bytes."""
    with new_package(path) as package:
        for layer in layers:
            add_layer(package, layer)
        clear_history(package)
    return path


@contextmanager
def new_package(path: Path) -> Iterator[Path]:
    """Yield a name that suits GDAL, for the file that is to become `path`."""
    with atomic_write(path) as hidden, TemporaryDirectory() as scratch:
        yield (package := Path(scratch, "new.gpkg"))
        copyfile(package, hidden)


def add_layer(package: Path, layer: NewLayer) -> None:
    """Write straight into a GeoPackage, in place of any layer of that name."""
    errors = geo_library("pyogrio.errors")
    options = {"OVERWRITE": "YES", **layer.package_options}
    try:
        _write(package, layer, "GPKG", dataset_options=_PACKAGE_OPTIONS, layer_options=options)
    except (errors.DataSourceError, errors.DataLayerError) as error:
        raise OSError(f"no layer '{layer.name}' can be made in it; give another file") from error
    finish_layer(package, layer.name, len(layer.shapes), layer.style)


def write_geojson(path: Path, layer: NewLayer) -> None:
    # GDAL reports a full disk only in its log, so Python does the writing.
    _write(content := BytesIO(), layer, "GeoJSON", layer_options=_GEOJSON_OPTIONS)
    with atomic_write(path) as hidden:
        hidden.write_bytes(content.getbuffer())


def _write(target: Path | BytesIO, layer: NewLayer, driver: str, **options: Any) -> None:
    columns = layer.columns.values()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        geo_library("pyogrio.raw").write(
            target,
            layer.shapes,
            list(map(np.ma.getdata, columns)),
            list(layer.columns),
            [np.ma.getmaskarray(each) if np.ma.is_masked(each) else None for each in columns],
            layer=layer.name,
            driver=driver,
            geometry_type=layer.geometry_type,
            crs=layer.crs,
            promote_to_multi=layer.geometry_type.startswith("Multi"),
            gdal_tz_offsets=dict(layer.time_zones),
            **options,
        )
