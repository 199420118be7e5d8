"""NIfTI-1 and NIfTI-2, whose headers nibabel reads and writes."""

import gzip
import logging
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from math import prod
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.volumes.voxels import (
    check_volume,
    gathered,
    holds,
    library,
    placed,
    read_slabs,
    slabs,
    write_compressed,
)
from csp_iu.placement import Placement

_GZIP_START = b"\x1f\x8b"
_LONGEST_HEADER = 540
# Metres by the code of a header's unit. Files that state none are in millimetres.
_METRES = {1: 1.0, 3: 1e-6}
_MILLIMETRE = 1e-3
_SPACE_UNIT_BITS = 7

_checks = logging.getLogger(f"{__name__}.checks")  # What nibabel mends concerns nobody.
_checks.disabled = True


@dataclass(frozen=True, eq=False)
class NiftiForm:
    header: Any
    suffix: str

    def write(self, path: Path, voxels: NDArray[Any]) -> None:
        header = self.header.copy()
        dtype = header.get_data_dtype()
        if not all(holds(dtype, voxels[slab]) for slab in slabs(voxels.shape)):
            dtype = np.promote_types(dtype, voxels.dtype).newbyteorder(header.endianness)
            header.set_data_dtype(dtype)
        start = BytesIO()
        header.write_to(start)
        parts = chain(
            [start.getvalue().ljust(header.get_data_offset(), b"\0")],
            (np.ascontiguousarray(voxels[slab], dtype).data for slab in slabs(voxels.shape)),
        )
        with path.open("wb") as file:
            if self.suffix.endswith(".gz"):
                write_compressed(file, parts)
            else:
                file.writelines(parts)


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
        form = NiftiForm(header, ".nii.gz" if is_compressed else ".nii")
        placement = _placement(form, sizes)
        file.seek(header.get_data_offset())
        parts = [read_slabs(file, sizes[::-1], dtype) for _ in range(channels)]
        voxels = gathered(parts, sizes, placement)
        file.read(1)  # Only at its end does gzip compare the checksum.
    slope, intercept = header.get_slope_inter()
    is_scaled = slope is not None and (slope, intercept) != (1, 0)
    scaling = ((slope, intercept),) * channels if is_scaled else None
    return Stored(voxels, scaling=scaling, placement=placement)


def _read_header(file: IO[bytes]) -> Any:
    nibabel, start = library("nibabel"), file.read(_LONGEST_HEADER)
    kinds = (nibabel.Nifti2Header, nibabel.Nifti1Header)
    if (kind := next((each for each in kinds if each.may_contain_header(start)), None)) is None:
        raise InputError("not a NIfTI file; unpack it if it is another format in gzip")
    fixed = kind(start[: kind.sizeof_hdr], check=False)
    if not fixed["magic"].item().startswith(b"n+"):
        raise InputError("this is only a header; save the volume as one .nii or .nii.gz file")
    offset = max(fixed.get_data_offset(), kind.single_vox_offset)
    limits.HEADER_BYTES.check(offset)
    file.seek(0)
    header = kind.from_fileobj(BytesIO(file.read(offset)), check=False)
    header.set_data_offset(offset)
    return header


def _placement(form: NiftiForm, sizes: tuple[int, ...]) -> Placement:
    """By the sform, or else the qform. With neither, the file states only its spacing."""
    header = form.header.copy()
    metres = _METRES.get(int(header["xyzt_units"]) & _SPACE_UNIT_BITS, _MILLIMETRE)
    spacing = np.abs(header["pixdim"][1:4], dtype=np.float64) * metres
    header.check_fix(_checks)
    if not header["sform_code"] and not header["qform_code"]:
        return placed(form, sizes, spacing.tolist())
    affine = header.get_best_affine() * metres
    directions, origin = affine[:3, :3].T, affine[:3, 3]
    return placed(form, sizes, np.linalg.norm(directions, axis=1).tolist(), directions, origin)
