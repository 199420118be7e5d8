"""Images or finished masks, each with its truth: from files, folders, lists or arrays."""

from collections.abc import Collection, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
from PIL.Image import Image

from csp_iu.errors import InputError
from csp_iu.io.folders import (
    IMAGE_SUFFIXES,
    MASK_SUFFIXES,
    SUFFIXES,
    find_inputs,
    is_pattern,
    note_passed_over,
    pair_by_stem,
)
from csp_iu.io.pairing import no_partner
from csp_iu.io.paths import (
    holding_file,
    holds_annotations,
    holds_polygons,
    is_matrix,
    is_yolo,
    reading,
    source_path,
    suffix_of,
)
from csp_iu.io.pixels.formats import TABLE_SUFFIXES, PixelSource
from csp_iu.io.runs.names import RUNNER_UP
from csp_iu.io.runs.owner import resolved
from csp_iu.language import KnowledgeBase
from csp_iu.problem.scene import Scene

# A file, a folder, an array, or a list of files or arrays.
Sources = PixelSource | Sequence[PixelSource]
# An image, its truth and perhaps its segments. A scene holds its own segments.
Pair = tuple[PixelSource | Scene, PixelSource, *tuple[PixelSource, ...]]

# A folder's files of these kinds are its truth only where it has no masks.
_SURVEYS = (".gpkg", ".shp", ".csv", ".tsv")


def paired(
    images: Sources | Scene, masks: Sources, segments: Sources | None = None, noun: str = "image"
) -> list[Pair]:
    """A folder of masks or of segments pairs by stem, and a list by position."""
    if isinstance(images, Scene):
        return [_with_one_truth(images, masks, segments)]
    given, partners = _with_truth(listed(images), masks, noun)
    columns = [given, partners]
    if segments is not None:
        columns.append(_partners_for(given, segments, "segments"))
    used = map(source_path, chain.from_iterable(columns))
    note_passed_over(map(source_path, (images, masks, segments)), used, ", with no partner")
    return list(zip(*columns, strict=True))


def paired_scores(
    scores: Sources, images: Sources | Scene | None, masks: Sources, segments: Sources | None
) -> tuple[list[PixelSource], list[Pair]]:
    """The scores of each pair, and the pairs. Without images, the scores stand in their place."""
    if images is None:
        pairs = paired(listed(scores, SUFFIXES["scores"]), masks, segments, "score map")
        found = [lead for lead, *_ in pairs if not isinstance(lead, Scene)]
    else:
        pairs = paired(images, masks, segments)
        found = _partners_for([pair[0] for pair in pairs], scores, "scores")
    note_passed_over([source_path(scores)], map(source_path, found))
    return found, pairs


def _with_one_truth(scene: Scene, masks: Sources, segments: Sources | None) -> Pair:
    if scene.raster is None:
        raise InputError(f"the scene '{scene.name}' has no image")
    if segments is not None:
        raise InputError("a scene holds its own segments; give them when you make it")
    if len(found := listed(masks, MASK_SUFFIXES)) != 1:
        problem = f"one image needs one mask, and there are {len(found)}"
        raise InputError(problem, source_path(masks))
    return scene, found[0]


def paths_read(pairs: Sequence[Pair]) -> list[Path | None]:
    """Each file that is read, and None for each array."""
    files: list[Path | None] = []
    for source in chain.from_iterable(pairs):
        files += source.files if isinstance(source, Scene) else [source_path(source)]
    return files


def paired_masks(
    masks: Sources, truth: Sources, kb: KnowledgeBase
) -> list[tuple[PixelSource, PixelSource]]:
    """`paired` for finished masks. Of a folder of results, it takes each input's best labelling."""
    given, place = listed(masks, MASK_SUFFIXES, kb.label_names), source_path(masks)
    if place is not None and place.is_dir():
        given = [each for each in given if not RUNNER_UP.fullmatch(str(each))]
    if is_same_file(masks, truth):
        return list(zip(given, given, strict=True))
    given, partners = _with_truth(given, truth, "mask", kb.label_names)
    note_passed_over([place, source_path(truth)], map(source_path, [*given, *partners]))
    return list(zip(given, partners, strict=True))


def is_same_file(one: Sources, other: Sources) -> bool:
    first, second = source_path(one), source_path(other)
    return first is not None and second is not None and resolved(first) == resolved(second)


def _with_truth(
    given: list[PixelSource], truth: Sources, noun: str, labels: Collection[str] = ()
) -> tuple[list[PixelSource], list[PixelSource]]:
    files, place = [each for each in given if isinstance(each, Path)], source_path(truth)
    if place is not None and len(given) > 1 and _may_cover_many(place):
        return given, [place] * len(given)
    if place is not None and files and len(files) == len(given):
        return _by_stem(files, place, labels)
    if len(partners := listed(truth, MASK_SUFFIXES, labels)) != len(given) or not given:
        other = "truth" if noun == "mask" else "mask"
        raise InputError(f"there are {len(given)} {noun}(s) and {len(partners)} {other}(s)")
    return given, partners


def _may_cover_many(path: Path) -> bool:
    """Whether this is one file of polygons or points, which may lie on several tiles of a map."""
    if is_pattern(path) or path.is_dir():
        return False
    if holding_file(path).suffix.lower() == ".json":
        from csp_iu.io.annotations.drawing import annotation_layer

        with reading(path):
            return annotation_layer(path) is not None
    return holds_polygons(path) or is_table(path)


def is_table(path: Path) -> bool:
    """Whether a file may be a table of points: it is text, but no matrix and not YOLO's."""
    is_text = path.suffix.lower() in TABLE_SUFFIXES
    return is_text and not is_matrix(path) and not holds_annotations(path)


def shares_a_truth(pairs: Sequence[Pair]) -> bool:
    """Whether one file of polygons or points serves all of several images or masks."""
    path, *others = {source_path(pair[1]) for pair in pairs}
    return len(pairs) > 1 and path is not None and not others and _may_cover_many(path)


def _by_stem(
    images: list[Path], place: Path, labels: Collection[str]
) -> tuple[list[PixelSource], list[PixelSource]]:
    """The images that have masks in `place`, and those. Only YOLO may leave an image without."""
    if is_pattern(place):  # The masks may lie among the images.
        own = {path.resolve() for path in find_inputs([place], MASK_SUFFIXES)}
        images = [path for path in images if path.resolve() not in own] or images
    try:
        partners = pair_by_stem(images, place, MASK_SUFFIXES, labels)
    except InputError:
        if not place.is_dir() or not any(suffix_of(each) in _SURVEYS for each in place.iterdir()):
            raise
        partners = pair_by_stem(images, place, (*_SURVEYS, *IMAGE_SUFFIXES))
    masks = dict(zip(images, partners, strict=True))
    found = {image: mask for image, mask in masks.items() if mask is not None}
    are_yolo = (mask.suffix.lower() == ".txt" and is_yolo(mask) for mask in found.values())
    if len(found) < len(masks) and not all(are_yolo):
        raise no_partner(next(image for image in images if image not in found), place)
    return [*found], [*found.values()]


def _partners_for(images: Sequence[object], partners: Sources, kind: str) -> list[PixelSource]:
    """The segments or the scores of each image. One file of polygons may serve them all."""
    files = [each for each in images if isinstance(each, Path)]
    if isinstance(partners, str | PathLike) and len(files) == len(images):
        found = pair_by_stem(files, partners, SUFFIXES[kind])
        if None in found:
            raise no_partner(files[found.index(None)], Path(partners))
        return list(filter(None, found))
    if isinstance(partners, str | PathLike) and holds_polygons(Path(partners)):
        return [Path(partners)] * len(images)
    if len(given := listed(partners, SUFFIXES[kind])) != len(images):
        raise InputError(f"there are {len(images)} image(s) and {kind} for {len(given)}")
    return given


def listed(
    sources: Sources, suffixes: Collection[str] = IMAGE_SUFFIXES, labels: Collection[str] = ()
) -> list[PixelSource]:
    """Each file or array. The other arguments are those of `find_inputs`."""
    if isinstance(sources, str | PathLike):
        return list(find_inputs([sources], suffixes, labels))
    if isinstance(sources, list | tuple):
        return [Path(each) if isinstance(each, str) else each for each in sources]
    return [sources if isinstance(sources, Image) else np.asanyarray(sources)]
