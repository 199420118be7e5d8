"""What a path stands for, and errors that name it."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from csp_iu.errors import CspIuError, InputError, require_type

POLYGON_SUFFIXES = (".gpkg", ".geojson", ".shp")
VOLUME_SUFFIXES = (".nii.gz", ".nii", ".seg.nrrd", ".nrrd")
# The files in which YOLO data sets name their classes.
CLASS_LISTS = ("classes.txt", "obj.names", "_darknet.labels", "data.yaml", "data.yml")

_DOUBLE_SUFFIXES = (".nii.gz", ".seg.nrrd")
CASE_FOLDER = "segmentations"  # Data sets have one in the folder of each case.
_HOLDER_SUFFIXES = (".json", ".gpkg")
_MAY_BE_HELD = re.compile(r"\.(json|gpkg).", re.IGNORECASE)
_QGIS_LAYER = "|layername="

_BYTES_LOOKED_AT = 65_536


def source_path(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | PathLike) else None


def suffix_of(path: Path) -> str:
    """A file's suffix in lower case, with both parts of one such as `.nii.gz`."""
    name = path.name.lower()
    return next((each for each in _DOUBLE_SUFFIXES if name.endswith(each)), path.suffix.lower())


def stem_of(path: Path) -> str:
    """`31` for `31.nii.gz`. A folder of structures goes by its name, or by its case's."""
    suffix = suffix_of(path)
    if suffix[1:2].isalpha() or not path.is_dir():
        return path.name[: len(path.name) - len(suffix)]
    whole = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    return whole.parent.name if whole.name == CASE_FOLDER else whole.name


def case_of(path: Path) -> str:
    """The stem, but without the `_0000` that nnU-Net gives the image of a case."""
    stem = stem_of(path)
    return (stem.removesuffix("_0000") or stem) if suffix_of(path) in VOLUME_SUFFIXES else stem


def volume_files(folder: Path) -> list[Path]:
    """The NIfTI and NRRD files in a folder, but for hidden ones."""
    files = (each for each in folder.iterdir() if suffix_of(each) in VOLUME_SUFFIXES)
    return sorted(each for each in files if not each.name.startswith("."))


def checked_path(name: str, value: str | PathLike[str]) -> Path:
    """The path that a user gave for the parameter `name`."""
    require_type(name, value, str | PathLike, "a path")
    return Path(value)


def holding_file(path: Path) -> Path:
    """The file on disk: `path` itself, or the start of `coco.json/a.jpg` or `fields.gpkg/crops`."""
    if not _MAY_BE_HELD.search(str(path)):
        return path
    parents = _with_slash(path).parents
    holders = (each for each in parents if each.suffix.lower() in _HOLDER_SUFFIXES)
    return next((each for each in holders if each.is_file()), path)


def member_name(path: Path) -> str | None:
    """The image or layer that `path` names within its holding file, if it names one."""
    file = holding_file(path)
    return None if file == path else _with_slash(path).relative_to(file).as_posix()


def holds_annotations(path: Path) -> bool:
    """Whether this mask is given as shapes, and not as pixels."""
    return holds_polygons(path) or (path.suffix.lower() == ".txt" and is_yolo(path))


def holds_polygons(path: Path) -> bool:
    """Whether these segments are polygons. GeoJSON often goes by `.json`."""
    return holding_file(path).suffix.lower() in (*POLYGON_SUFFIXES, ".json")


def class_lists(file: Path) -> list[Path]:
    """The files that may name a YOLO file's classes, nearest first.

    They lie no further up than `SET` in `SET/labels/train/a.txt`.
    """
    folders = file.absolute().parents[:3]
    if not any(folder.name.casefold() == "labels" for folder in folders[:2]):
        folders = folders[:2]
    paths = []
    for folder in folders:
        paths += [folder / name for name in CLASS_LISTS]
        # Listing the file's own folder for each of its files would take quadratic time.
        if folder != folders[0]:
            paths += sorted(folder.glob("*.yaml"))
    return [path for path in dict.fromkeys(paths) if path.is_file()]


def _with_slash(path: Path) -> Path:
    """QGIS writes `fields.gpkg/crops` as `fields.gpkg|layername=crops`."""
    return Path(str(path).replace(_QGIS_LAYER, "/"))


@contextmanager
def reading(path: Path | None) -> Iterator[None]:
    """Turn whatever goes wrong in reading `path` into an InputError that names it."""
    try:
        yield
    except InputError as error:
        error.file = error.file or path
        raise
    except CspIuError:
        raise
    except Exception as error:  # Decoders raise all sorts on a damaged file.
        cause = getattr(error, "strerror", None) or error.__cause__ or error
        says_nothing = isinstance(cause, struct.error | EOFError | LookupError)
        if says_nothing or "is truncated" in str(cause):
            cause = "it is cut short or damaged"
        raise InputError(f"cannot read this file: {cause}", path) from error


def cells_of(line: str) -> list[str]:
    """A line's numbers as text, without any comment. Between spaces, a comma is a decimal one."""
    line = line.partition("#")[0].strip()
    cells = re.split(r"[,;]?\s+|;", line) if re.search(r"[\s;]", line) else line.split(",")
    return [cell.replace(",", ".") for cell in cells if cell]


def is_yolo(path: Path) -> bool:
    """Whether the file is empty, or starts with a class number and goes on with fractions."""
    if not (rows := _first_rows(path)):
        return rows is not None
    if not float(rows[0][0]).is_integer():
        return False
    # Unlike a matrix, `0 0.0 0.0 1.0 ...` writes its first number in another way than the rest.
    is_mixed = rows[0][0].isdigit() and any("." in cell for cell in rows[0])
    return is_mixed or not _are_whole(rows)


def is_matrix(path: Path) -> bool:
    rows = _first_rows(path)
    return bool(rows and len(rows[0]) > 1 and _are_whole(rows))


def _are_whole(rows: list[list[str]]) -> bool:
    return not any(float(cell) % 1 > 0 for row in rows for cell in row)


def _first_rows(path: Path) -> list[list[str]] | None:
    """The rows of numbers that a file starts with, or None if it starts with something else."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_BYTES_LOOKED_AT)
    except OSError:  # It is reported when it is read.
        return None
    if len(text) == _BYTES_LOOKED_AT:
        text = text.rstrip("0123456789.eE+-")  # The last number may be cut short.
    rows: list[list[str]] = []
    for row in filter(None, map(cells_of, text.splitlines())):
        try:
            list(map(float, row))
        except ValueError:
            return rows or None
        rows.append(row)
    return rows
