"""TIFF stacks whose pages are dates, with what ImageJ or OME says of them."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray

from csp_iu.errors import InputError
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.volumes.stacks import Stack

_IMAGEJ_KEPT: tuple[str, ...] = ("finterval", "fps", "tunit", "Labels")
_OME_KEPT: tuple[str, ...] = ("TimeIncrement", "TimeIncrementUnit")


def read_pages(path: Path, stored: Stored) -> tuple[NDArray[Any], tuple[str, ...], dict[str, Any]]:
    """The values (dates, rows, columns), their names, and the options that write such a file."""
    if isinstance(stored.as_volume, Stack):  # A long series may have been taken for bands last.
        values = stored.as_volume.pages[..., 0]
    else:
        values = np.ascontiguousarray(np.moveaxis(stored.pixels, -1, 0))
    with tifffile.TiffFile(path) as file:
        options = Stack.of(values[..., None], file).form.options
        axis, facts = file.series[0].axes[0], options["metadata"]
        if axis == "Z" and facts.keys() & {"spacing", "PhysicalSizeZ"}:
            raise InputError(
                "its pages are slices with a depth, so this is a volume; if they are dates, "
                "save them as frames"
            )
        facts["axes"] = f"{axis if axis in 'ZC' else 'T'}YX"
        stated, kept = file.imagej_metadata or {}, _IMAGEJ_KEPT
        if file.ome_metadata:
            pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
            stated, kept = {} if pixels is None else pixels.attrib, _OME_KEPT
            if stored.descriptions:
                facts["Channel"] = {"Name": list(stored.descriptions)}
        facts |= {key: stated[key] for key in kept if key in stated}
    return values, stored.descriptions, options


def write_pages(
    path: Path, values: NDArray[Any], old_type: np.dtype[Any], options: dict[str, Any]
) -> None:
    """A colour table holds only for values of the old type."""
    options = {**options, "photometric": "minisblack"}
    if values.dtype != old_type:
        options["colormap"] = None
    if options["colormap"] is not None:
        options["photometric"] = None if options.get("imagej") else "palette"
    tifffile.imwrite(path, values, **options)
