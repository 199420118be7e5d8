"""A folder with a file for each structure, as TotalSegmentator and AbdomenAtlas write."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.io.paths import reading, stem_of, volume_files
from csp_iu.io.pixels.alignment import Footprint, require_same_grid
from csp_iu.io.pixels.formats import read_stored
from csp_iu.io.pixels.stored import Stored, distinct_values
from csp_iu.io.volumes.forms import Form
from csp_iu.io.volumes.layers import Layers, numbered
from csp_iu.io.volumes.voxels import unscaled
from csp_iu.language.knowledge import KnowledgeBase
from csp_iu.language.label_tables import plain_name
from csp_iu.placement import Placement


@dataclass(frozen=True)
class _File:
    path: Path
    placement: Placement
    inside: float  # the value that marks its structure


@dataclass(frozen=True, eq=False)
class FolderForm(Form):
    """A file for each of the layers' structures. Those that do not change are copied."""

    files: Sequence[_File]
    layers: Layers

    is_xyz = True

    @property
    def suffix(self) -> str:
        return ""

    def write(self, path: Path, stored: Stored, placement: Placement) -> None:
        after, first = stored.pixels[..., 0], self.files[0]
        altered = self.layers.altered(after)
        files = dict(zip((each.value for each in self.layers.structures), self.files, strict=True))
        path.mkdir()
        for name, value, *_ in stored.structures:
            new = Path(plain_name(name).replace("/", "_") + first.placement.form.suffix)
            file = files.get(value) or _File(new, first.placement, 1)
            if value in altered:
                inside = np.min_scalar_type(int(file.inside)).type(file.inside)
                mask = self.layers.mask_of(value, after)[..., None] * inside
                file.placement.form.write(path / file.path.name, Stored(mask), file.placement)
            elif value in files:
                shutil.copyfile(file.path, path / file.path.name)

    def for_labels(self) -> Form:
        form: Form = self.files[0].placement.form
        return form.for_labels()


def read_structures(folder: Path, kb: KnowledgeBase | None) -> Stored:
    """Each file's stem is the name of its structure."""
    paths = structure_files(folder)
    first = read_part(paths[0], None)
    assert first.placement is not None
    files: list[_File] = []

    def masks() -> Iterator[NDArray[Any]]:
        for path in paths:
            part = first if path == paths[0] else read_part(path, first)
            voxels = unscaled(part.pixels, *part.scaling[0]) if part.scaling else part.pixels
            assert part.placement is not None
            files.append(_File(path, part.placement, _inside(voxels, path)))
            yield voxels != 0

    structures = numbered(list(map(stem_of, paths)), kb)
    layers = Layers.flattened(structures, masks(), first.pixels.shape[:3], kb)
    layers.note_overlaps(folder, kb)
    placement = replace(first.placement, form=FolderForm(files, layers))
    return Stored(layers.top[..., None], folder, placement=placement, structures=layers.structures)


def structure_files(folder: Path) -> list[Path]:
    if not (paths := volume_files(folder)):
        raise InputError("this is a folder, and holds no NIfTI or NRRD file for any structure")
    limits.LABELS.check(len(paths))
    return paths


def read_part(path: Path, first: Stored | None) -> Stored:
    """One structure's file, which must lie where the first does."""
    part = read_stored(path)
    with reading(path):
        if part.placement is None or part.pixels.shape[-1] > 1:
            raise InputError("a structure's file must be a volume with one channel")
        if first is not None and first.path is not None:
            grids = (
                Footprint(each.pixels.shape[:3], placement=each.placement) for each in (first, part)
            )
            require_same_grid(next(grids), next(grids), first.path.name, "this file")
    return part


def _inside(voxels: NDArray[Any], path: Path) -> float:
    values = [each for each in distinct_values(voxels, None).tolist() if each]
    if len(values) > 1 or not all(float(each).is_integer() for each in values):
        raise InputError(
            f"a structure's file holds 0 and one whole number, and this holds {values[0]:g}"
            f"{f' and {values[-1]:g}' * (len(values) > 1)}; if the files in this folder are "
            f"separate masks, give them as '{path.parent / '*'}{path.suffix}'",
            path,
        )
    return float(values[0]) if values else 1
