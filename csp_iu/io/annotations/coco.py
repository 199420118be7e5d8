"""COCO's annotations of many images, each drawn on demand."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from csp_iu import limits
from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import InputError
from csp_iu.io.json_files import Coordinate, Side, validated

_MOST_DIGITS_A_RUN = 8


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Image(_Entry):
    id: str
    file_name: str
    height: Side
    width: Side


class _Category(_Entry):
    id: str
    name: str


class _Contents(_Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[dict[str, Any]]


class _RunLengths(_Entry):
    size: tuple[int, int]
    counts: list[int] | str


class _Annotation(_Entry):
    category_id: str
    segmentation: list[list[Coordinate]] | _RunLengths | None = None
    bbox: list[Coordinate] | None = None


class _Patch(NamedTuple):
    window: tuple[slice, slice]
    inside: Bools


def is_coco(document: dict[str, Any]) -> bool:
    return "images" in document and "annotations" in document


@dataclass(frozen=True)
class Coco:
    """`images` is keyed by `file_name`, as a relative path with forward slashes."""

    images: dict[str, _Image]
    categories: dict[str, str]
    annotations: dict[str, list[dict[str, Any]]]

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        contents = validated(_Contents, document, "this COCO file")
        images = {_relative(image.file_name): image for image in contents.images}
        categories = {category.id: category.name for category in contents.categories}
        annotations: dict[str, list[dict[str, Any]]] = {each.id: [] for each in contents.images}
        if not images:
            raise InputError("this COCO file lists no image")
        if min(len(images), len(annotations)) < len(contents.images):
            raise InputError("two images here have the same `id` or `file_name`")
        if len(categories) < len(contents.categories):
            raise InputError("two categories here have the same `id`")
        for annotation in contents.annotations:
            if (image_id := str(annotation.get("image_id"))) not in annotations:
                raise InputError(f"an annotation has the `image_id` {image_id}, but no image has")
            annotations[image_id].append(annotation)
        return cls(images, categories, annotations)

    def draw(self, name: str, label_of: Callable[[str], int], blank: int) -> Ints:
        """One image's labels (H, W). COCO has no drawing order, so the smaller shape is on top."""
        image = self.images[name]
        shape = image.height, image.width
        limits.PIXELS.check(image.height * image.width)
        labels = np.full(shape, blank, np.int16)
        area_on_top = np.full(shape, np.iinfo(np.int32).max, np.int32)
        for entry in self.annotations[image.id]:
            what = f"annotation {entry['id']}" if "id" in entry else "an annotation"
            if "segments_info" in entry:
                raise InputError("panoptic COCO is not read; give instances, or label images")
            annotation = validated(_Annotation, entry, what)
            if (category := self.categories.get(annotation.category_id)) is None:
                problem = f"{what} has the `category_id` {annotation.category_id}"
                raise InputError(f"{problem}, but no category has")
            label, patches = label_of(category), _patches(annotation, shape, what)
            area = sum(np.count_nonzero(patch.inside) for patch in patches)
            for window, inside in patches:
                wins = inside & (area <= area_on_top[window])
                labels[window][wins], area_on_top[window][wins] = label, area
        return labels


def _relative(file_name: str) -> str:
    path = PureWindowsPath(file_name)  # It parts names at either kind of slash.
    return "/".join(part for part in path.parts if part not in (path.anchor, ".."))


def _patches(annotation: _Annotation, shape: tuple[int, int], what: str) -> list[_Patch]:
    segmentation = annotation.segmentation
    if isinstance(segmentation, _RunLengths):
        return [_from_runs(segmentation, shape, what)]
    if not (outlines := [outline for outline in segmentation or () if outline]):
        if len(box := annotation.bbox or []) != 4:
            raise InputError(f"{what} has no `segmentation`, and no `bbox` of four numbers")
        left, top, right, bottom = box[0], box[1], box[0] + box[2], box[1] + box[3]
        outlines = [[left, top, right, top, right, bottom, left, bottom]]
    if any(len(outline) % 2 or len(outline) < 6 for outline in outlines):
        raise InputError(f"a polygon of {what} must be x, y, x, y, ... with three points or more")
    return [_from_polygon(np.reshape(outline, (-1, 2)), shape) for outline in outlines]


def _from_polygon(corners: Floats, shape: tuple[int, int]) -> _Patch:
    """The pixels whose centres have an odd number of the polygon's sides to their left."""
    x, y = (corners - 0.5).T
    rows = np.ceil(y).clip(0, shape[0]).astype(np.int64)
    columns = np.ceil(x).clip(0, shape[1]).astype(np.int64)
    top, bottom, left, right = rows.min(), rows.max(), columns.min(), columns.max()
    following = np.roll(np.arange(len(x)), -1)
    heights = np.abs(rows[following] - rows)
    start = np.repeat(np.arange(len(x)), heights)
    end = following[start]
    row = np.minimum(rows[start], rows[end]) + _positions_in_groups(heights)
    crossing = x[start] + (row - y[start]) * (x[end] - x[start]) / (y[end] - y[start])
    column = np.ceil(crossing).clip(left, right).astype(np.int64)
    flips = np.zeros((bottom - top, right - left + 1), bool)
    np.logical_xor.at(flips, (row - top, column - left), True)
    inside = np.logical_xor.accumulate(flips, axis=1)[:, :-1]
    return _Patch((slice(top, bottom), slice(left, right)), inside)


def _from_runs(runs: _RunLengths, shape: tuple[int, int], what: str) -> _Patch:
    """Runs go down the columns, and the first is outside."""
    if runs.size != shape:
        raise InputError(f"the `size` of {what} is {runs.size}, but that of its image is {shape}")
    counts = _decompressed(runs.counts).tolist() if isinstance(runs.counts, str) else runs.counts
    if sum(counts) != shape[0] * shape[1] or min(counts) < 0:
        raise InputError(f"the `counts` of {what} are not run lengths that add up to its image")
    inside = np.repeat(np.arange(len(counts)) % 2 == 1, counts)
    return _Patch((slice(None), slice(None)), inside.reshape(shape, order="F"))


def _decompressed(text: str) -> Ints:
    """The runs in a string, or none if it is damaged.

    A character holds five bits of a signed number, lowest first, and a sixth if more follow.
    From the fourth onwards, a number is the difference from the run two before.
    """
    digits = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - ord("0")
    ends = np.flatnonzero(digits < 32)
    lengths = np.diff(ends, prepend=-1)
    is_whole = ends.size and ends[-1] == len(digits) - 1 and lengths.max() <= _MOST_DIGITS_A_RUN
    if not is_whole or digits.min() < 0 or digits.max() > 63:
        return np.zeros(0, np.int64)
    runs = np.add.reduceat((digits & 31) << 5 * _positions_in_groups(lengths), ends + 1 - lengths)
    runs -= (digits[ends] >> 4) << 5 * lengths
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return np.asarray(runs)


def _positions_in_groups(sizes: Ints) -> Ints:
    return np.asarray(np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes))
