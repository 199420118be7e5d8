"""The attributes of a layer that GDAL reads, as Python values that have lost nothing."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.io.pixels.maps import geo_library

LARGEST_EXACT_FLOAT = 2**53


def exact_cells(
    column: NDArray[Any], declared: str, file: Path, layer: str, header: str
) -> list[Any]:
    """A null is None. pyogrio gives whole numbers and booleans as floats if any is null."""
    if column.dtype.kind != "f":
        return list(column.tolist())
    is_null = np.isnan(column)
    if declared == "int64" and (np.abs(column) >= LARGEST_EXACT_FLOAT).any():
        return _long_numbers(file, layer, header)
    if declared == "float32":  # By way of text, so that 0.1 stays equal to 0.1.
        values = column.astype(str).astype(np.float64)
    else:
        values = np.where(is_null, 0, column).astype(declared)
    return list(np.ma.masked_array(values, is_null).tolist())


def _long_numbers(file: Path, layer: str, header: str) -> list[int | None]:
    query = f"SELECT CAST({_quoted(header)} AS character(20)) FROM {_quoted(layer)}"
    *_, (texts,) = geo_library("pyogrio.raw").read(
        file, sql=query, sql_dialect="OGRSQL", read_geometry=False
    )
    return [None if text is None else int(text) for text in texts]


def _quoted(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'
