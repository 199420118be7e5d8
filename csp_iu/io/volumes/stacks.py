"""TIFF stacks as volumes, with the spacing that ImageJ or OME states."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray

from csp_iu.io.pixels.stored import Stored
from csp_iu.io.volumes.arrays import ArrayForm
from csp_iu.io.volumes.forms import METRES, Form, placed
from csp_iu.io.volumes.voxels import check_volume, gathered, slabs_of, type_for
from csp_iu.placement import Placement

_IMAGEJ_TYPES = "BHhf"
_IMAGEJ_KEPT = ("spacing", "unit", "yunit", "zunit", "xorigin", "yorigin", "zorigin", "Info")
_OME_SIZES = tuple(f"PhysicalSize{axis}{ending}" for axis in "XYZ" for ending in ("", "Unit"))
_MICRON = "\u00b5m"  # OME's unit where it states none.


@dataclass(frozen=True, eq=False)
class StackForm(Form):
    """`options` are those of `tifffile.imwrite`."""

    dtype: np.dtype[Any]
    options: dict[str, Any]

    @property
    def suffix(self) -> str:
        return ".tif"

    @property
    def unknown_sides(self) -> tuple[str, ...]:
        return ArrayForm(self.dtype, is_file=True).unknown_sides

    def write(self, path: Path, stored: Stored, placement: Placement) -> None:
        voxels = placement.to_file(stored.pixels[..., 0])
        dtype, options = type_for(voxels, self.dtype), {"photometric": "minisblack", **self.options}
        if options.get("imagej") and dtype.char not in _IMAGEJ_TYPES:
            dtype = type_for(voxels, np.dtype(np.float32))
        if dtype == self.dtype and options.get("colormap") is not None:
            options["photometric"] = None if options.get("imagej") else "palette"
        else:
            options.pop("colormap", None)
        pages = (np.ascontiguousarray(page, dtype) for page in voxels)
        tifffile.imwrite(path, pages, shape=voxels.shape, dtype=dtype, **options)

    def for_labels(self) -> Form:
        return StackForm(np.dtype(np.uint8), {**self.options, "colormap": None})


@dataclass(frozen=True, eq=False)
class Stack:
    """Pages (z, y, x, channels) that may be a volume. Calling it gives that volume."""

    pages: NDArray[Any]
    form: StackForm
    spacing: list[float] | None

    @classmethod
    def of(cls, pages: NDArray[Any], file: tifffile.TiffFile) -> "Stack":
        first = file.pages.first
        options: dict[str, Any] = {"colormap": first.colormap, "metadata": {"axes": "ZYX"}}
        if isinstance(first.resolutionunit, tifffile.RESUNIT):
            options |= {"resolution": first.resolution, "resolutionunit": first.resolutionunit}
        if first.compression != tifffile.COMPRESSION.NONE:
            options |= {"compression": "zlib", "compressionargs": {"level": 1}}
        spacing = None
        if file.ome_metadata:
            stated = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
            sizes = {} if stated is None else stated.attrib
            options["metadata"] |= {key: sizes[key] for key in _OME_SIZES if key in sizes}
            options["ome"], spacing = True, _ome_spacing(sizes)
        elif (facts := file.imagej_metadata) is not None:
            options["metadata"] |= {key: facts[key] for key in _IMAGEJ_KEPT if key in facts}
            options["imagej"], spacing = True, _imagej_spacing(facts, first.resolution)
        return cls(pages, StackForm(pages.dtype, options), spacing)

    def __call__(self) -> Stored:
        sizes = self.pages.shape[2::-1]
        check_volume(sizes, self.pages.shape[3], self.pages.itemsize)
        placement = placed(self.form, sizes, self.spacing)
        voxels = gathered([slabs_of(self.pages)], self.pages.shape, placement)
        return Stored(voxels, placement=placement)


def _ome_spacing(sizes: dict[str, str]) -> list[float]:
    units = (sizes.get(f"PhysicalSize{axis}Unit", _MICRON) for axis in "XYZ")
    steps = (float(sizes.get(f"PhysicalSize{axis}", 0)) for axis in "XYZ")
    return [step * METRES.get(unit, np.nan) for step, unit in zip(steps, units, strict=True)]


def _imagej_spacing(facts: dict[str, Any], resolution: tuple[float, float]) -> list[float]:
    """The resolution is in pixels for each unit. ImageJ leaves out a depth of one unit."""
    units = (facts.get(key, facts.get("unit")) for key in ("unit", "yunit", "zunit"))
    steps = [*(1 / each if each else 0 for each in resolution), abs(float(facts.get("spacing", 1)))]
    return [
        step * METRES.get(str(unit).lower(), np.nan)
        for step, unit in zip(steps, units, strict=True)
    ]
