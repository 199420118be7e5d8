"""YOLO's text files: a line for each shape, with a class number and fractions of the image."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ruamel.yaml import YAML

from csp_iu import limits
from csp_iu.arrays import Floats
from csp_iu.errors import InputError
from csp_iu.io.annotations.shapes import (
    Drawing,
    Shape,
    box_corners,
    image_size,
    polygon_pixels,
    smallest_on_top,
)
from csp_iu.io.paths import cells_of, class_lists, reading
from csp_iu.io.pixels.alignment import OnGrid
from csp_iu.language.knowledge import KnowledgeBase

# The corners of an oriented box may lie outside the image, but not by its whole width.
_LOWEST, _HIGHEST = -1, 2
_TRACKED_BOX = 6  # Its centre, its sides, a score and a track id.
# Other YAML files lie about, and are not parsed. The first line may have a byte order mark.
_HAS_NAMES = re.compile(rb"""^(\xef\xbb\xbf)?["']?names["']?\s*:""", re.MULTILINE)

_log = logging.getLogger(__name__)


class _Classes(NamedTuple):
    names: dict[int, str]
    source: str
    has_keypoints: bool = False


def yolo_drawing(file: Path, kb: KnowledgeBase, grid: OnGrid | None) -> Drawing:
    size = image_size(None, None, grid)
    listed = filter(None, map(_read_classes, class_lists(file)))
    classes = next(listed, None) or _classes_of(kb)
    shapes = []
    for line, text in enumerate(file.read_text(encoding="utf-8-sig").splitlines(), 1):
        if not (cells := cells_of(text)):
            continue
        try:
            number, *numbers = map(float, cells)
        except ValueError:
            raise InputError("expected a class number and coordinates", line=line) from None
        if number not in classes.names:
            raise InputError(f"there is no class {number:g} in {classes.source}", line=line)
        if len(numbers) == _TRACKED_BOX and cells[-1] == "1":
            problem = "this may be a tracked box or a triangle; remove the track id, or write 1.0"
            raise InputError(problem, line=line)
        outline = _outline(np.array(numbers[:4] if classes.has_keypoints else numbers), line)
        pixels = polygon_pixels([outline * size[::-1]], size)
        shapes.append(Shape(classes.names[int(number)], line, pixels))
    return Drawing(size, smallest_on_top(shapes), "line")


def _outline(numbers: Floats, line: int) -> Floats:
    """A box's centre and sides, or a polygon's corners. An odd number at the end is a score."""
    if len(numbers) < 4:
        raise InputError("a shape needs four numbers or more after its class", line=line)
    if not ((numbers > _LOWEST) & (numbers < _HIGHEST)).all():
        raise InputError(
            "YOLO's numbers are fractions of the image, from 0 to 1; pixels, angles and track "
            "ids are not read, and keypoints need `kpt_shape` in data.yaml",
            line=line,
        )
    points = numbers[: len(numbers) // 2 * 2].reshape(-1, 2)
    return box_corners(points[0], points[1]) if len(points) == 2 else points


def _read_classes(path: Path) -> _Classes | None:
    with reading(path):
        limits.YAML_BYTES.check(path.stat().st_size)
        is_yaml = path.suffix in (".yaml", ".yml")
        if is_yaml and not _HAS_NAMES.search(path.read_bytes()):
            return None
        text = path.read_text(encoding="utf-8-sig")
        if not is_yaml:
            return _Classes(dict(enumerate(map(str.strip, text.strip().splitlines()))), str(path))
        document = YAML(typ="base").load(text)
        names = document["names"]
        numbered = dict(enumerate(names)) if isinstance(names, list) else names
        if not isinstance(numbered, dict) or not all(isinstance(n, str) for n in numbered.values()):
            raise InputError("`names` must list the classes, or give a name for each number")
        by_number = {int(number): name for number, name in numbered.items()}
        return _Classes(by_number, str(path), "kpt_shape" in document)


def _classes_of(kb: KnowledgeBase) -> _Classes:
    things = [label for label in kb.labels if label.name.casefold() != "background"]
    if any(label.states_value for label in things):
        stating = [label for label in kb.labels if label.states_value]
        stated = {value: label.name for label in stating for value in label.values}
        return _Classes(stated, "the labels' values")
    names = {number: label.name for number, label in enumerate(things)}
    listed = ", ".join(f"{number} {name}" for number, name in names.items())
    _log.warning("With no classes.txt or data.yaml, YOLO's classes are taken as %s.", listed)
    return _Classes(names, "the labels")
