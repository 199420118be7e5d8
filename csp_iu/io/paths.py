"""What a path stands for, and errors that name it."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from csp_iu.errors import CspIuError, InputError

ANNOTATION_SUFFIXES = (".json",)
POLYGON_SUFFIXES = (".gpkg", ".geojson", ".shp")


def source_path(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | PathLike) else None


def holding_file(path: Path) -> Path:
    """The file on disk: `path` itself, or the COCO file in a path like `coco.json/photo.jpg`."""
    holders = (each for each in path.parents if each.suffix.lower() in ANNOTATION_SUFFIXES)
    return next((each for each in holders if each.is_file()), path)


def holds_annotations(path: Path) -> bool:
    return holding_file(path).suffix.lower() in ANNOTATION_SUFFIXES


def holds_polygons(path: Path) -> bool:
    """Whether these segments are polygons. GeoJSON often goes by `.json`."""
    return path.suffix.lower() in (*POLYGON_SUFFIXES, ".json")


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
        raise InputError(f"cannot read this file: {cause}", path) from error
