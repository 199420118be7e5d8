"""Finding inputs in folders, pairing them with their partners, and naming their outputs."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from itertools import count
from os import PathLike
from pathlib import Path

from csp_iu.errors import InputError
from csp_iu.io.pairing import paired_by_name
from csp_iu.io.paths import (
    CASE_FOLDER,
    CLASS_LISTS,
    POLYGON_SUFFIXES,
    VOLUME_SUFFIXES,
    case_of,
    holding_file,
    holds_polygons,
    is_matrix,
    is_yolo,
    member_name,
    reading,
    stem_of,
    suffix_of,
    volume_files,
)
from csp_iu.io.pixels.formats import ARRAY_SUFFIXES, TABLE_SUFFIXES, TIFF_SUFFIXES
from csp_iu.io.pixels.sidecars import sidecars
from csp_iu.io.runs.earlier import EARLIER_FOLDER
from csp_iu.io.runs.names import DEFAULT_FOLDER, INDEX, LABELS_NAME, NAME_FOR_PEOPLE
from csp_iu.io.runs.register import has_register, locked_register
from csp_iu.language.label_tables import plain_name

_NETPBM_SUFFIXES = (".ppm", ".pgm", ".pbm", ".pnm")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", *_NETPBM_SUFFIXES)
_ENVI_SUFFIXES = (".bsq", ".bil", ".bip", ".dat", ".envi")
_MAP_SUFFIXES = (*TIFF_SUFFIXES, ".jp2", ".j2k", ".vrt", ".img", ".asc", *_ENVI_SUFFIXES)
_NUMBER_SUFFIXES = (*_MAP_SUFFIXES, *ARRAY_SUFFIXES, *VOLUME_SUFFIXES)
IMAGE_SUFFIXES = (*PICTURE_SUFFIXES, *_NUMBER_SUFFIXES)
MASK_SUFFIXES = (*IMAGE_SUFFIXES, ".json", ".geojson", ".txt", ".csv")
SEGMENT_SUFFIXES = (*IMAGE_SUFFIXES, *POLYGON_SUFFIXES, ".json")
SCORE_SUFFIXES = (*_NUMBER_SUFFIXES, *TABLE_SUFFIXES)
# By the argument of a task that takes such files.
SUFFIXES = {
    **dict.fromkeys(("mask", "pins", "truth"), MASK_SUFFIXES),
    "image": IMAGE_SUFFIXES,
    "scores": SCORE_SUFFIXES,
    "segments": SEGMENT_SUFFIXES,
}

_HIDDEN = re.compile(r"\..*|thumbs\.db|desktop\.ini|__macosx", re.IGNORECASE)
_NOTES = (*CLASS_LISTS, "notes.txt", "readme.txt")
_NNUNET_NOTES = ("dataset.json", "plans.json", "predict_from_raw_data_args.json")
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qmd")
_MOST_NAMES_SHOWN = 10

_log = logging.getLogger(__name__)


def find_inputs(
    paths: Iterable[str | PathLike[str]],
    suffixes: Collection[str] = IMAGE_SUFFIXES,
    labels: Collection[str] = (),
) -> list[Path]:
    """Each file once, and in place of a folder its files with these suffixes, in name order.

    Among masks, a COCO file stands for a mask of each of its images. A name that no file has may be
    a pattern, such as `*_mask.png`. A folder is itself one input if it has a volume that is named
    after one of the `labels`.
    """
    found: dict[Path, Path] = {}
    for path in (each for given in map(Path, paths) for each in _matching(given)):
        with reading(path):
            holding_file(path).stat()
            if _holds_structures(path, labels):
                files = [path]
            elif path.is_dir():
                files = _files_in(path, suffixes, labels)
            elif suffixes == MASK_SUFFIXES and path.suffix.lower() == ".json":
                files = _masks_in(path) or [path]
            else:
                files = [path]
        for file in files:
            found.setdefault(_identity(file), file)
    return list(found.values())


def pair_by_stem(
    inputs: Sequence[Path],
    partners: str | PathLike[str],
    suffixes: Collection[str] = MASK_SUFFIXES,
    labels: Collection[str] = (),
) -> Sequence[Path | None]:
    """Each input's partner: the one file given, or the one of its name in a folder or COCO file.

    One file of polygons may serve many inputs as segments, since each takes the part it covers.
    """
    files = find_inputs([partners], suffixes, labels)
    if files != [Path(partners)]:
        return paired_by_name(inputs, files, Path(partners))
    if len(inputs) > 1 and not (suffixes == SEGMENT_SUFFIXES and holds_polygons(files[0])):
        problem = f"one file cannot serve {len(inputs)} inputs; give a folder, paired by stem"
        raise InputError(problem, partners)
    return files * len(inputs)


def note_passed_over(
    given: Iterable[str | PathLike[str] | None], used: Iterable[Path | None], reason: str = ""
) -> None:
    """Name what a run does not use in each folder or COCO file that it was given.

    Call this once, with inputs and partners alike, since they may share a folder.
    """
    held = defaultdict(set)
    for path in filter(None, used):
        held[holding_file(path)].add(member_name(path))
    files = set(map(_identity, held))
    unused = {
        _identity(file): [name for name in map(member_name, _masks_in(file)) if name not in names]
        for file, names in held.items()
        if file.suffix.lower() == ".json" and None not in names
    }
    for place in {Path(each).resolve(): Path(each) for each in filter(None, given)}.values():
        if place.is_dir() and _identity(place) not in files:
            folder = place.resolve()
            cases = (file.parent if file.name == CASE_FOLDER else file for file in files)
            inside = {file for file in (*files, *cases) if file.parent == folder}
            names = _unused_in(place, inside) + _named_like_results(place, inside)
            names += [f"{file.name}/{name}" for file in inside for name in unused.get(file, ())]
        else:
            names = list(map(str, unused.get(_identity(place), ())))
        if names:
            _log.warning("%s: passed over %s%s.", place, some_of(names), reason)


def output_stems(inputs: Sequence[Path]) -> list[str]:
    """A stem for each input's outputs: its own, with a number from the second use onwards.

    Stems that differ only in case count as the same, as they do on Windows and macOS.
    """
    own = _case_stems(inputs)
    taken = set(map(str.casefold, own))
    uses: Counter[str] = Counter()
    stems = []
    for first in own:
        stem = first
        uses[stem.casefold()] += 1
        if (use := uses[stem.casefold()]) > 1:
            numbered = (f"{first}-{number}" for number in count(use))
            stem = next(each for each in numbered if each.casefold() not in taken)
            taken.add(stem.casefold())
        stems.append(stem)
    return stems


def _case_stems(inputs: Sequence[Path]) -> list[str]:
    """nnU-Net's `a_0000.nii.gz` is case `a`, unless such numbers tell the inputs apart."""
    are_cases = all(case_of(each) != stem_of(each) for each in inputs)
    return list(map(case_of if are_cases else stem_of, inputs))


def is_pattern(path: Path) -> bool:
    return "*" in path.name and not os.path.lexists(path)


def _matching(path: Path) -> list[Path]:
    if not is_pattern(path):
        return [path]
    with reading(path):
        matches = [each for each in _entries(path.parent) if fnmatch(each.name, path.name)]
    if not matches:
        raise InputError("no file matches this pattern", path)
    return matches


def _holds_structures(path: Path, labels: Collection[str]) -> bool:
    if not labels or not path.is_dir():
        return False
    stems = {plain_name(stem_of(each)) for each in volume_files(path)}
    return not stems.isdisjoint(map(plain_name, labels))


def _cases_among(entries: list[Path], labels: Collection[str]) -> list[Path]:
    """The folders of structures, each a case's own or its `segmentations`."""
    folders = (each for entry in entries if entry.is_dir() for each in (entry, entry / CASE_FOLDER))
    return [each for each in folders if _holds_structures(each, labels)]


def _without_nnunet_twins(files: list[Path], are_scores: bool) -> list[Path]:
    """nnU-Net saves `a.npz` beside `a.nii.gz`. Only one of the two is wanted."""
    volumes = {stem_of(each) for each in files if suffix_of(each) in VOLUME_SUFFIXES}
    twins = {each.stem for each in files if each.suffix == ".npz" and each.stem in volumes}
    return [
        each
        for each in files
        if stem_of(each) not in twins or (each.suffix == ".npz") == are_scores
    ]


def _files_in(folder: Path, suffixes: Collection[str], labels: Collection[str]) -> list[Path]:
    entries = _entries(folder)
    with_header = {entry.stem for entry in entries if entry.suffix.lower() == ".hdr"}
    files = [
        entry
        for entry in entries
        if (suffix_of(entry) in suffixes or entry.name in with_header) and not entry.is_dir()
    ]
    if suffixes == MASK_SUFFIXES:
        files = _masks_among(files)
    elif suffixes == SEGMENT_SUFFIXES:
        files = [file for file in files if file.suffix.lower() != ".json" or _is_geojson(file)]
    files = _without_nnunet_twins(files, suffixes == SCORE_SUFFIXES) + _cases_among(entries, labels)
    if not files:
        held = f"it holds {some_of(_unused_in(folder, set()))}" if entries else "it is empty"
        raise InputError(f"no file directly in this folder can be used here; {held}", folder)
    return files


def _entries(folder: Path) -> list[Path]:
    entries = (entry for entry in folder.iterdir() if not _HIDDEN.fullmatch(entry.name))
    return sorted(entry for entry in entries if not NAME_FOR_PEOPLE.fullmatch(entry.name))


def _labelled_stem(file: Path) -> str | None:
    match = LABELS_NAME.fullmatch(file.name)
    return match["stem"] if match else None


def _masks_among(files: list[Path]) -> list[Path]:
    """Annotation tools save beside the images, and an annotation's image is no mask."""
    from csp_iu.io.annotations.drawing import annotated_image

    annotated: dict[Path, Path | None] = {}
    pictures = []
    for file in files:
        suffix = file.suffix.lower()
        if suffix == ".json":
            try:
                annotated |= {mask: annotated_image(mask) for mask in _masks_in(file)}
            except InputError:
                annotated[file] = None  # It is reported when it is read, and the others go on.
        elif file.name.lower() in _NOTES:
            continue
        elif suffix == ".geojson" or (suffix == ".txt" and is_yolo(file)):
            annotated[file] = None
        elif suffix not in TABLE_SUFFIXES or is_matrix(file):
            pictures.append(file)
    images = {_identity(image) for image in annotated.values() if image is not None}
    stems = {stem_of(mask) for mask, image in annotated.items() if image is None}
    kept = [
        each for each in pictures if stem_of(each) not in stems and _identity(each) not in images
    ]
    return sorted([*annotated, *kept])


def _masks_in(file: Path) -> list[Path]:
    from csp_iu.io.annotations.drawing import annotated_masks

    return annotated_masks(file)


def _is_geojson(file: Path) -> bool:
    from csp_iu.io.json_files import read_json
    from csp_iu.io.vectors.layers import is_geojson

    with suppress(InputError):
        return is_geojson(read_json(file))
    return False


def _unused_in(folder: Path, used: set[Path]) -> list[str]:
    """The names in a folder, but for those of the files in use and of what belongs to them."""
    names, stems = {file.name for file in used}, {stem_of(file) for file in used}
    others = [entry for entry in _entries(folder) if entry.name not in names]
    starts = {entry.name.partition(".")[0] for entry in others}
    for file in used:
        if file.name.partition(".")[0] in starts:
            names.update(each.name for each in sidecars(file))
        if file.suffix.lower() == ".shp":
            names.update(stem_of(file) + suffix for suffix in _SHAPEFILE_PARTS)
        elif file.suffix.lower() == ".txt":
            names.update(CLASS_LISTS)
        elif suffix_of(file) in (*VOLUME_SUFFIXES, ".npz"):
            twins = VOLUME_SUFFIXES if file.suffix == ".npz" else (".npz",)
            names.update((*_NNUNET_NOTES, *(stem_of(file) + each for each in (".pkl", *twins))))
    return [
        f"{entry.name}/" if entry.is_dir() else entry.name
        for entry in others
        if entry.name not in names and _labelled_stem(entry) not in stems
    ]


def _named_like_results(folder: Path, used: set[Path]) -> list[str]:
    """The files that are never inputs for their names' sake, though no run is known to own them."""
    names = {each.name for each in folder.iterdir() if NAME_FOR_PEOPLE.fullmatch(each.name)}
    names -= {DEFAULT_FOLDER, EARLIER_FOLDER, INDEX, *(file.name for file in used)}
    if not names or not has_register(folder):
        return sorted(names)
    with locked_register(folder) as register:
        return sorted(name for name in names if register.result_with(name) is None)


def some_of(names: list[str]) -> str:
    """A few names. Those of a rare kind come first, so that a thousand photos do not hide them."""
    kinds = Counter(Path(name).suffix for name in names)
    shown = sorted(names, key=lambda name: kinds[Path(name).suffix])[:_MOST_NAMES_SHOWN]
    more = f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else ""
    return ", ".join(sorted(shown)) + more


def _identity(path: Path) -> Path:
    return path.parent.resolve() / path.name
