"""LabelMe and COCO files as masks.

A COCO file acts as a folder: `instances.json/photo.jpg` is the mask that it gives that image.
"""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

from csp_iu.arrays import Ints
from csp_iu.errors import InputError, unknown
from csp_iu.io.annotations.coco import Coco, is_coco
from csp_iu.io.annotations.labelme import draw_labelme, is_labelme
from csp_iu.io.json_files import read_json
from csp_iu.io.paths import holding_file, reading
from csp_iu.io.pixels.grids import OnGrid
from csp_iu.io.tables.headers import folded
from csp_iu.language.knowledge import KnowledgeBase

_NO_LABEL = -1
_FILES_KEPT = 4


def annotated_masks(file: Path) -> list[Path]:
    """The masks in a JSON file: itself for LabelMe, one an image for COCO, and otherwise none."""
    content = _read(file)
    if isinstance(content, Coco):
        return [file / name for name in content.images]
    return [file] if is_labelme(content) else []


def draw_annotations(path: Path, kb: KnowledgeBase, sparse: bool, grid: OnGrid | None) -> Ints:
    """Label positions (H, W) of one mask, with -1 where there is no label."""
    # `_background_` and `__ignore__` are LabelMe's own names.
    legend = {_key(name): position for position, name in enumerate(kb.label_names)}
    background = legend.get("background", _NO_LABEL)
    legend = {"_background_": background, "__ignore__": _NO_LABEL} | legend
    label_of, blank = partial(_label_of, legend, kb), _NO_LABEL if sparse else background
    content = _read(file := holding_file(path))
    with reading(path):
        if isinstance(content, Coco):
            return content.draw(_image_name(content, path, file), label_of, blank)
        if is_labelme(content):
            return draw_labelme(content, label_of, blank)
        raise InputError(
            "this is neither LabelMe, which has `shapes`, nor COCO, which has `images` and "
            "`annotations`"
        )


def _read(file: Path) -> Coco | dict[str, Any]:
    with reading(file):
        status = file.stat()
        return _parsed(file, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(_FILES_KEPT)
def _parsed(file: Path, version: tuple[int, ...]) -> Coco | dict[str, Any]:
    """`version` only keeps a file that has changed from being served from the cache."""
    document = read_json(file)
    return Coco.from_document(document) if is_coco(document) else document


def _image_name(coco: Coco, path: Path, file: Path) -> str:
    if path == file:
        first = next(iter(coco.images))
        if (count := len(coco.images)) > 1:
            raise InputError(f"this holds {count:,} masks; name one, such as {file / first}")
        return first
    if (name := path.relative_to(file).as_posix()) not in coco.images:
        raise InputError(unknown("image", name, coco.images), file)
    return name


def _label_of(legend: dict[str, int], kb: KnowledgeBase, name: str) -> int:
    if name in kb.label_names:
        return kb.label_index(name)
    if _key(name) not in legend:
        raise InputError(unknown("label", name, kb.label_names))
    return legend[_key(name)]


def _key(name: str) -> str:
    return folded(normalize("NFC", name))
