"""NRRD, and 3D Slicer's `.seg.nrrd`. pynrrd parses the header, whose lines are written back."""

import bz2
import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.io.pixels.stored import Stored, distinct_values
from csp_iu.io.volumes.forms import METRES, Form, library, placed
from csp_iu.io.volumes.layers import Layers, numbered
from csp_iu.io.volumes.voxels import (
    check_volume,
    gathered,
    read_slabs,
    slabs_of,
    type_for,
    write_slabs,
)
from csp_iu.language.knowledge import KnowledgeBase
from csp_iu.language.label_tables import LegendEntry
from csp_iu.placement import Placement

NRRD_START = rb"NRRD000\d"

# The signs that turn each anatomical space into RAS.
_SPACES = {
    **dict.fromkeys(("right-anterior-superior", "ras"), (1, 1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (-1, 1, 1)),
    **dict.fromkeys(("left-posterior-superior", "lps"), (-1, -1, 1)),
}
_UNPACKERS: dict[str, Any] = {
    "gzip": gzip.open,
    "gz": gzip.open,
    "bzip2": bz2.open,
    "bz2": bz2.open,
}
_TYPE_NAMES = {"float32": "float", "float64": "double"}
_ELSEWHERE = ("data file", "datafile", "line skip", "lineskip", "byte skip", "byteskip")
_FOR_EACH_AXIS = re.compile(r"spacings|thicknesses|axis ?m..s|center\w*|labels|units")
_OF_SEGMENTS = re.compile(r"Segment(\d+|ation)_")


class _Segment(NamedTuple):
    number: int
    name: str
    layer: int
    value: int  # Layers reuse values.


@dataclass(frozen=True, eq=False)
class NrrdForm(Form):
    """`lines` are the header's, by field. `directions` has the text for each axis of space."""

    lines: dict[str, str]
    dtype: np.dtype[Any]
    directions: list[str]
    segments: tuple[_Segment, ...] = ()

    is_xyz = True

    @property
    def suffix(self) -> str:
        return ".seg.nrrd" if self.segments else ".nrrd"

    def write(self, path: Path, stored: Stored, placement: Placement) -> None:
        """Any further channels are layers."""
        voxels, dtype = placement.to_file(stored.pixels), type_for(stored.pixels, self.dtype)
        is_raw = self.lines["encoding"].endswith("raw")
        lines = self.lines | self._shaped(voxels.shape[::-1])
        if dtype != self.dtype or "type" not in lines:
            lines |= _fields({"type": _TYPE_NAMES.get(dtype.name, dtype.name)})
        if dtype.itemsize > 1:
            lines |= _fields({"endian": "big" if dtype.str[0] == ">" else "little"})
        lines |= _fields({"encoding": "raw" if is_raw else "gzip"})
        with path.open("wb") as file:
            file.write("\n".join([*lines.values(), "", ""]).encode(errors="surrogateescape"))
            write_slabs(file, slabs_of(voxels), dtype, compressed=not is_raw)

    def for_labels(self) -> Form:
        lines = {key: line for key, line in self.lines.items() if not _OF_SEGMENTS.match(key)}
        for key in ("type", "min", "max", "content"):
            lines.pop(key, None)
        return NrrdForm(lines | _fields({"encoding": "gzip"}), np.dtype(np.uint8), self.directions)

    def _shaped(self, sizes: tuple[int, ...]) -> dict[str, str]:
        """The lines that change if the file gains or loses its axis of layers."""
        sizes = sizes[1:] if sizes[0] == 1 else sizes
        if self.lines["sizes"].split()[1:] == list(map(str, sizes)):
            return {}
        layers = len(sizes) - 3
        fields = {
            "dimension": str(len(sizes)),
            "sizes": " ".join(map(str, sizes)),
            "kinds": " ".join(["list"] * layers + ["domain"] * 3),
        }
        if "space directions" in self.lines:
            fields["space directions"] = " ".join(["none"] * layers + self.directions)
        elif "spacings" in self.lines:
            fields["spacings"] = " ".join(["nan"] * layers + self.directions)
        stale = {key: "#" for key in self.lines if _FOR_EACH_AXIS.fullmatch(key)}
        return stale | _fields(fields)


@dataclass(frozen=True, eq=False)
class SegmentationForm(Form):
    """A `.seg.nrrd` file: its `voxels`, with a channel for each layer, and their flattening."""

    file: NrrdForm
    voxels: NDArray[Any]
    layers: Layers

    is_xyz = True

    @property
    def suffix(self) -> str:
        return self.file.suffix

    def write(self, path: Path, stored: Stored, placement: Placement) -> None:
        after = stored.pixels[..., 0]
        altered, lines = self.layers.altered(after), dict(self.file.lines)
        segments = {
            each.value: segment
            for each, segment in zip(self.layers.structures, self.file.segments, strict=True)
        }
        planes = [plane.copy() for plane in np.moveaxis(self.voxels, -1, 0)]
        for segment in (segments[value] for value in altered & segments.keys()):
            planes[segment.layer][planes[segment.layer] == segment.value] = 0
        for entry in (each for each in stored.structures if each.value in altered):
            if entry.value not in segments:
                segments[entry.value] = _new_segment(entry, list(segments.values()))
                lines |= _described(segments[entry.value], entry)
            segment, mask = segments[entry.value], self.layers.mask_of(entry.value, after)
            if planes[segment.layer][mask].any():  # It grew over a segment that is no label.
                segment = segment._replace(layer=len(planes))
                planes.append(np.zeros_like(planes[0]))
            dtype = np.promote_types(planes[segment.layer].dtype, np.min_scalar_type(segment.value))
            planes[segment.layer] = planes[segment.layer].astype(dtype, copy=False)
            planes[segment.layer][mask] = segment.value
            lines |= _located(segment, placement.to_file(mask))
        replace(self.file, lines=lines).write(path, Stored(np.stack(planes, axis=-1)), placement)

    def for_labels(self) -> Form:
        return self.file.for_labels()


def read_nrrd(path: Path) -> Stored:
    """An axis that is not of space holds channels, which in a segmentation are layers."""
    nrrd = library("nrrd", "NRRD")
    with path.open("rb") as file:
        lines = list(_header_lines(file))
        if odd := [line for line in lines[1:] if line[0] != "#" and ":" not in line]:
            raise InputError(f"its header has a line that is no field: {odd[0][:40]!r}")
        header = nrrd.read_header(lines)  # Given bytes, it would drop letters that are not ASCII.
        if missing := {"dimension", "type", "encoding", "sizes"} - header.keys():
            raise InputError(f"its header lacks the field '{min(missing)}'")
        if any(header.get(field) for field in _ELSEWHERE):
            raise InputError("its voxels do not follow its header; save it as one .nrrd file")
        sizes, in_space = header["sizes"].tolist(), _axes_in_space(header)
        channels = int(np.prod(np.delete(sizes, in_space)))
        dtype = nrrd.reader._determine_datatype(header)
        check_volume(np.take(sizes, in_space).tolist(), channels, dtype.itemsize)
        form = NrrdForm(_by_field(lines), dtype, _texts(header, in_space), _segments(header))
        placement = _placement(form, header, in_space)
        count, own = (1, channels) if in_space[0] else (channels, 1)
        block = (*np.take(sizes, in_space[::-1]).tolist(), own)
        if (encoding := header["encoding"].lower()) in ("raw", *_UNPACKERS):
            # pynrrd would unpack all that there is, whatever the header says.
            data = file if encoding == "raw" else cast(IO[bytes], _UNPACKERS[encoding](file))
            voxels = gathered(
                [read_slabs(data, block, dtype) for _ in range(count)], block, placement
            )
            data.read(1)  # Only at its end is the checksum compared.
        else:
            whole = nrrd.read_data(header, file, index_order="C").reshape(count, *block)
            voxels = gathered(list(map(slabs_of, whole)), block, placement)
    return Stored(voxels, placement=placement)


def flattened_segments(stored: Stored, kb: KnowledgeBase | None) -> Stored:
    """A segmentation with a value for each segment. Any other volume stays as it is."""
    placement, voxels = stored.placement, stored.pixels
    if placement is None or not isinstance(form := placement.form, NrrdForm) or not form.segments:
        return stored
    places = {(each.layer, each.value) for each in form.segments}
    are_possible = all(0 <= layer < voxels.shape[-1] and value > 0 for layer, value in places)
    if not are_possible or len(places) < len(form.segments):
        raise InputError("its header gives a segment a layer or a value that it cannot have")
    for layer in range(voxels.shape[-1]):
        values = distinct_values(voxels[..., layer], None).tolist()
        if strays := [value for value in values if value and (layer, value) not in places]:
            raise InputError(f"layer {layer} holds the value {strays[0]}, which is no segment's")
    structures = [LegendEntry(each.name, each.value) for each in form.segments]
    if len({each.value for each in structures}) < len(structures):
        structures = numbered([each.name for each in structures], kb)
    masks = (voxels[..., each.layer] == each.value for each in form.segments)
    layers = Layers.flattened(structures, masks, voxels.shape[:3], kb)
    layers.note_overlaps(stored.path, kb)
    placement = replace(placement, form=SegmentationForm(form, voxels, layers))
    return Stored(
        layers.top[..., None], stored.path, placement=placement, structures=layers.structures
    )


def _header_lines(file: IO[bytes]) -> Iterator[str]:
    while line := file.readline(limits.HEADER_BYTES.most + 1).rstrip(b"\r\n"):
        limits.HEADER_BYTES.check(file.tell())
        yield line.decode(errors="surrogateescape")


def _by_field(lines: list[str]) -> dict[str, str]:
    """A comment, like the first line, is its own key."""
    return {line if line[0] == "#" else line.partition(":")[0].strip(): line for line in lines}


def _fields(values: dict[str, str]) -> dict[str, str]:
    return {field: f"{field}: {value}" for field, value in values.items()}


def _axes_in_space(header: dict[str, Any]) -> list[int]:
    count = len(header["sizes"])
    axes = list(range(count))
    if "space directions" in header:
        axes = [at for at, row in enumerate(header["space directions"]) if not np.isnan(row).any()]
    elif count == 4:
        kinds = header.get("kinds", ["domain"] * 4)
        axes = [at for at, kind in enumerate(kinds) if kind in ("domain", "space")][:3]
    if count != header["dimension"] or count > 4 or axes not in ([0, 1, 2], [1, 2, 3]):
        raise InputError(
            f"a volume has three axes of space, and this has {len(axes)} among {count}; "
            "save a flat image as a PNG, a TIFF or a .npy file"
        )
    return axes


def _texts(header: dict[str, Any], axes: list[int]) -> list[str]:
    if "space directions" in header:
        rows = header["space directions"][axes].tolist()
        return [f"({','.join(map(repr, row))})" for row in rows]
    return list(map(repr, header["spacings"][axes].tolist())) if "spacings" in header else []


def _placement(form: NrrdForm, header: dict[str, Any], axes: list[int]) -> Placement:
    sizes = header["sizes"][axes].tolist()
    unit = next(filter(None, header.get("space units") or header.get("units") or ()), None)
    metres = METRES.get((unit or "mm").lower(), np.nan)
    if "space directions" not in header:
        spacing = header["spacings"][axes] if "spacings" in header else np.zeros(3)
        return placed(form, sizes, (np.abs(spacing) * metres).tolist(), states_unit=bool(unit))
    directions = header["space directions"][axes]
    spacing = (np.linalg.norm(directions, axis=1) * metres).tolist()
    if (signs := _SPACES.get(header.get("space", "").lower())) is None:
        return placed(form, sizes, spacing, states_unit=bool(unit))
    origin = header["space origin"] * signs * metres if "space origin" in header else None
    return placed(form, sizes, spacing, directions * signs, origin)


def _segments(header: dict[str, Any]) -> tuple[_Segment, ...]:
    """Slicer once gave each segment a layer of its own, and stated none."""
    matches = (re.fullmatch(r"Segment(\d+)_Name", field) for field in header)
    return tuple(
        _Segment(
            number,
            header[f"Segment{number}_Name"],
            int(header.get(f"Segment{number}_Layer", number)),
            int(header.get(f"Segment{number}_LabelValue", 1)),
        )
        for number in (int(match[1]) for match in matches if match)
    )


def _new_segment(entry: LegendEntry, others: list[_Segment]) -> _Segment:
    taken = {each.value for each in others}
    value = next(each for each in count(entry.value) if each not in taken)
    return _Segment(max(each.number for each in others) + 1, entry.name, 0, value)


def _described(segment: _Segment, entry: LegendEntry) -> dict[str, str]:
    name = " ".join(entry.name.split())
    color = " ".join(f"{level / 255:.4g}" for level in entry.color or (0, 0, 0))
    return _pairs(segment, ID=f"Segment_{segment.number}_{name}", Name=name, Color=color)


def _located(segment: _Segment, mask: NDArray[Any]) -> dict[str, str]:
    """Slicer reads no voxel outside a segment's extent. `mask` is (z, y, x)."""
    spans = (np.flatnonzero(mask.any(axis=across)) for across in ((0, 1), (0, 2), (1, 2)))
    extent = " ".join(f"{each[0]} {each[-1]}" if len(each) else "0 -1" for each in spans)
    return _pairs(segment, Layer=segment.layer, LabelValue=segment.value, Extent=extent)


def _pairs(segment: _Segment, **values: object) -> dict[str, str]:
    keys = {f"Segment{segment.number}_{key}": value for key, value in values.items()}
    return {key: f"{key}:={value}" for key, value in keys.items()}
