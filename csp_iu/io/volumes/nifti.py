"""NIfTI-1 and NIfTI-2, whose headers nibabel reads and writes."""

import gzip
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from math import prod
from pathlib import Path
from typing import IO, Any, cast
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.io.pixels.stored import Stored, distinct_values
from csp_iu.io.volumes.forms import MILLIMETRE, Form, library, placed
from csp_iu.io.volumes.voxels import (
    check_volume,
    gathered,
    holds,
    read_slabs,
    slabs_of,
    type_for,
    unscaled,
    write_slabs,
)
from csp_iu.language.label_tables import LegendEntry
from csp_iu.placement import Placement

# A gzip stream, or the mark of either header.
NIFTI_START = rb"\x1f\x8b\x08|.{344}n[+i]1\0|.{4}n[+i]2\0"

_GZIP_START = b"\x1f\x8b"
_LONGEST_HEADER = 540
_METRES = {1: 1.0, 3: 1e-6}  # By the code of a header's unit. Any other means millimetres.
_SPACE_UNIT_BITS = 7
# TotalSegmentator and Connectome Workbench keep a legend in Caret's extension.
_CARET_CODE = 30
_EMPTY_LEGEND = (
    b'<CaretExtension><VolumeInformation Index="0"><LabelTable/>'
    b"<VolumeType>Label</VolumeType></VolumeInformation></CaretExtension>"
)
_CHANNELS = ("Red", "Green", "Blue")

_checks = logging.getLogger(f"{__name__}.checks")  # What nibabel mends concerns nobody.
_checks.disabled = True


@dataclass(frozen=True, eq=False)
class NiftiForm(Form):
    header: Any
    is_compressed: bool

    is_xyz = True

    @property
    def suffix(self) -> str:
        return ".nii.gz" if self.is_compressed else ".nii"

    def write(self, path: Path, stored: Stored, placement: Placement) -> None:
        header, voxels = self.header.copy(), stored.pixels[..., 0]
        parts = slabs_of(placement.to_file(voxels))
        if (scale := _scaler(header, voxels)) is not None:
            parts = map(scale, parts)
        else:
            if _scaling(header) is not None:
                header.set_slope_inter(1, 0)
            header.set_data_dtype(type_for(voxels, header.get_data_dtype()))
        _extend_legend(header, stored.structures)
        start = BytesIO()
        header.write_to(start)
        padded, dtype = (
            start.getvalue().ljust(header.get_data_offset(), b"\0"),
            header.get_data_dtype(),
        )
        with path.open("wb") as file:
            write_slabs(file, parts, dtype, compressed=self.is_compressed, start=padded)

    def for_labels(self) -> Form:
        header = self.header.copy()
        header.set_data_shape(header.get_data_shape()[:3])
        header.set_data_dtype(np.uint8)
        header.set_slope_inter(1, 0)
        header.set_intent("label")
        header["cal_min"] = header["cal_max"] = 0
        header.extensions[:] = [_extension(_CARET_CODE, _EMPTY_LEGEND)]
        header.set_data_offset(0)  # nibabel then finds it.
        return replace(self, header=header, is_compressed=True)


def read_nifti(path: Path) -> Stored:
    """Axes after the third are channels."""
    with path.open("rb") as raw:
        is_compressed = raw.peek(2).startswith(_GZIP_START)
        file = cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if is_compressed else raw
        header = _read_header(file)
        shape, dtype = (*header.get_data_shape(), 1, 1), header.get_data_dtype()
        sizes, channels = shape[:3], prod(shape[3:])
        if dtype.kind not in "uif":
            raise InputError(f"its voxels must be real numbers, not {dtype}")
        check_volume(sizes, channels, dtype.itemsize)
        placement = _placement(NiftiForm(header, is_compressed), sizes)
        file.seek(header.get_data_offset())
        block = (*sizes[::-1], 1)
        voxels = gathered(
            [read_slabs(file, block, dtype) for _ in range(channels)], block, placement
        )
        file.read(1)  # Only at its end does gzip compare the checksum.
    scaling = _scaling(header)
    return Stored(
        voxels,
        scaling=None if scaling is None else (scaling,) * channels,
        placement=placement,
        structures=tuple(entry for _, root in _legends(header) for entry in _entries(root)),
    )


def as_nifti(placement: Placement, shape: Sequence[int]) -> Placement:
    """For a volume that came from no file, has a spacing, and is stored as it is held."""
    header = library("nibabel", "NIfTI").Nifti1Header()
    header.set_data_shape(shape[::-1])
    header.set_data_dtype(np.uint8)
    header.set_xyzt_units("mm")
    affine = np.eye(4)
    affine[:3, :3] = (np.array(placement.cosines).T * placement.spacing)[:, ::-1] / MILLIMETRE
    header.set_qform(affine, "scanner")
    return replace(placement, form=NiftiForm(header, is_compressed=True))


def write_bands(path: Path, voxels: NDArray[Any], placement: Placement) -> None:
    """A small image (z, y, x, bands), placed by `as_nifti`."""
    affine = placement.form.header.get_best_affine()
    image = library("nibabel", "NIfTI").Nifti1Image(voxels.transpose(2, 1, 0, 3), affine)
    path.write_bytes(image.to_bytes())


def _read_header(file: IO[bytes]) -> Any:
    nibabel, start = library("nibabel", "NIfTI"), file.read(_LONGEST_HEADER)
    kinds = (nibabel.Nifti2Header, nibabel.Nifti1Header)
    if (kind := next((each for each in kinds if each.may_contain_header(start)), None)) is None:
        raise InputError("this is not a NIfTI file; if it is another format in gzip, unpack it")
    fixed = kind(start[: kind.sizeof_hdr], check=False)
    if not fixed["magic"].item().startswith(b"n+"):
        raise InputError("this is only a header; save the volume as one .nii or .nii.gz file")
    offset = max(fixed.get_data_offset(), kind.single_vox_offset)
    limits.HEADER_BYTES.check(offset)
    file.seek(0)
    with warnings.catch_warnings(action="ignore"):  # of extensions that are not padded
        header = kind.from_fileobj(BytesIO(file.read(offset)), check=False)
    if (code := int(header["datatype"])) not in nibabel.nifti1.data_type_codes.value_set():
        raise InputError(f"its header gives its voxels an unknown type, {code}")
    header.set_data_offset(offset)
    return header


def _placement(form: NiftiForm, sizes: tuple[int, ...]) -> Placement:
    """By the sform, or else the qform. With neither, the file states at most a spacing."""
    header = form.header.copy()
    unit = int(header["xyzt_units"]) & _SPACE_UNIT_BITS
    metres = _METRES.get(unit, MILLIMETRE)
    spacing = np.abs(header["pixdim"][1:4], dtype=np.float64) * metres
    header.check_fix(_checks)
    if not header["sform_code"] and not header["qform_code"]:
        return placed(form, sizes, spacing.tolist(), states_unit=bool(unit))
    with np.errstate(invalid="ignore"):  # `placed` refuses what is not finite.
        affine = header.get_best_affine() * metres
    directions, origin = affine[:3, :3].T, affine[:3, 3]
    return placed(form, sizes, np.linalg.norm(directions, axis=1).tolist(), directions, origin)


def _scaling(header: Any) -> tuple[float, float] | None:
    slope, intercept = header.get_slope_inter()
    return None if slope is None or (slope, intercept) == (1, 0) else (slope, intercept)


def _scaler(header: Any, voxels: NDArray[Any]) -> Callable[[NDArray[Any]], NDArray[Any]] | None:
    """What turns values into stored ones, if the header's scaling can give them all."""
    if (scaling := _scaling(header)) is None:
        return None
    (slope, intercept), dtype = scaling, header.get_data_dtype()

    def scale(values: NDArray[Any]) -> NDArray[Any]:
        exact = (values - np.float64(intercept)) / slope
        return np.asarray(exact.astype(dtype) if dtype.kind == "f" else np.rint(exact))

    values = distinct_values(voxels, None).reshape(1, 1, -1, 1)
    is_exact = np.array_equal(unscaled(scale(values), slope, intercept), values)
    return scale if is_exact and holds(dtype, scale(values)) else None


def _legends(header: Any) -> Iterator[tuple[int, ElementTree.Element]]:
    """Each extension that is a legend, by its position. TotalSegmentator gives it no code."""
    for position, extension in enumerate(header.extensions):
        if b"<LabelTable" in extension.content:
            try:
                yield position, ElementTree.fromstring(extension.content.strip(b"\0 \n"))
            except ElementTree.ParseError as error:
                raise InputError(f"the legend in its header is damaged: {error}") from None


def _entries(root: ElementTree.Element) -> Iterator[LegendEntry]:
    for label in root.iter("Label"):
        yield LegendEntry((label.text or "").strip(), int(label.get("Key", "")))


def _extend_legend(header: Any, structures: Sequence[LegendEntry]) -> None:
    if (legend := next(_legends(header), None)) is None:
        return
    position, root = legend
    listed = {entry.value for entry in _entries(root)}
    if not (new := [each for each in structures if each.value not in listed]):
        return
    table = next(root.iter("LabelTable"))
    for entry in new:
        colour = zip(_CHANNELS, entry.color or (0, 0, 0), strict=True)
        shares = {name: f"{level / 255:.4g}" for name, level in colour}
        attributes = {"Key": str(entry.value), **shares, "Alpha": "1"}
        ElementTree.SubElement(table, "Label", attributes).text = entry.name
    content = ElementTree.tostring(root, "UTF-8", xml_declaration=True)
    header.extensions[position] = _extension(header.extensions[position].code, content)
    header.set_data_offset(0)


def _extension(code: int, content: bytes) -> Any:
    return library("nibabel", "NIfTI").nifti1.Nifti1Extension(code, content)
