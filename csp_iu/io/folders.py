"""Finding inputs in folders, pairing them by stem, and naming their outputs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import count
from os import PathLike
from pathlib import Path

from csp_iu.errors import InputError
from csp_iu.io.paths import (
    ANNOTATION_SUFFIXES,
    POLYGON_SUFFIXES,
    holding_file,
    holds_annotations,
    holds_polygons,
    reading,
)
from csp_iu.io.pixels.formats import ARRAY_SUFFIXES, TABLE_SUFFIXES, TIFF_SUFFIXES

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".jp2", ".ppm", ".pgm")
# Pictures for people, which lie beside the label images in an output folder.
_OUR_PICTURES = (
    *(
        f".{kind}.png"
        for kind in ("overlay", "changes", "violations", "conflict", "compare", "explain")
    ),
    ".thumbnail.jpg",
)
IMAGE_SUFFIXES = (*_PICTURE_SUFFIXES, *TIFF_SUFFIXES, *ARRAY_SUFFIXES)
MASK_SUFFIXES = (*IMAGE_SUFFIXES, *ANNOTATION_SUFFIXES)
SEGMENT_SUFFIXES = (*IMAGE_SUFFIXES, *POLYGON_SUFFIXES)
SCORE_SUFFIXES = (*ARRAY_SUFFIXES, *TIFF_SUFFIXES, *TABLE_SUFFIXES)


def find_inputs(
    paths: Iterable[str | PathLike[str]], suffixes: Collection[str] = IMAGE_SUFFIXES
) -> list[Path]:
    """Each file once, and in place of a folder its files with these suffixes, in name order.

    Among masks, a COCO file stands for a mask of each of its images.
    """
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        with reading(path):
            holding_file(path).stat()
            files = _files_in(path, suffixes) if path.is_dir() else [path]
            if ".json" in suffixes:
                files = _masks_among(files, path)
        for file in files:
            found.setdefault(file.parent.resolve() / file.name, file)
    return list(found.values())


def pair_by_stem(
    inputs: Sequence[Path],
    partners: str | PathLike[str],
    suffixes: Collection[str] = MASK_SUFFIXES,
) -> list[Path]:
    """Each input's partner: the one file given, or the one of its stem in a folder or COCO file.

    Failing that, `STEM.labels.png` and the like pair with `STEM`. One file of polygons may serve
    many inputs, since each takes the part that it covers.
    """
    files = find_inputs([partners], suffixes)
    if files == [Path(partners)]:
        if len(inputs) > 1 and not (".gpkg" in suffixes and holds_polygons(files[0])):
            problem = f"one file cannot serve {len(inputs)} inputs; give a folder, paired by stem"
            raise InputError(problem, partners)
        return files * len(inputs)
    by_stem, by_plain_stem = defaultdict(list), defaultdict(list)
    for file in files:
        by_stem[file.stem].append(file)
        by_plain_stem[_plain_stem(file)].append(file)
    paired: dict[Path, Path] = {}
    for path in inputs:
        matches = _others(by_stem[path.stem], path) or _others(
            by_plain_stem[_plain_stem(path)], path
        )
        if not matches:
            raise InputError(f"no file here has the stem of {path.name}", partners)
        if len(matches) > 1:
            names = " and ".join(match.name for match in matches)
            raise InputError(f"{names} each pair with {path.name}; keep only one", partners)
        if matches[0] in paired:
            problem = f"this pairs with both {paired[matches[0]]} and {path}; run them separately"
            raise InputError(problem, matches[0])
        paired[matches[0]] = path
    return list(paired)


def output_stems(inputs: Sequence[Path]) -> list[str]:
    """A stem for each input's outputs: its own, with a number from the second use onwards.

    Stems that differ only in case count as the same, as they do on Windows and macOS.
    """
    taken = {path.stem.casefold() for path in inputs}
    uses: Counter[str] = Counter()
    stems = []
    for path in inputs:
        stem = path.stem
        uses[stem.casefold()] += 1
        if (use := uses[stem.casefold()]) > 1:
            numbered = (f"{path.stem}-{number}" for number in count(use))
            stem = next(each for each in numbered if each.casefold() not in taken)
            taken.add(stem.casefold())
        stems.append(stem)
    return stems


def _files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    files = sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in suffixes
        and not file.name.startswith(".")
        and not file.name.endswith(_OUR_PICTURES)
        and not file.is_dir()
    )
    if not files:
        raise InputError(f"no file in this folder ends in {', '.join(suffixes)}", folder)
    return files


def _masks_among(files: list[Path], given: Path) -> list[Path]:
    """Annotation tools save beside the images, so a picture with an annotation is no mask."""
    annotated = []
    for file in (file for file in files if holds_annotations(file)):
        from csp_iu.io.annotations.drawing import annotated_masks

        try:
            annotated += annotated_masks(file) if file.is_file() else [file]
        except InputError:
            if file == given:
                raise
            annotated.append(file)  # It is reported when it is read, and the others go on.
    stems = {mask.stem for mask in annotated}
    pictures = [file for file in files if not holds_annotations(file) and file.stem not in stems]
    if not (masks := sorted([*annotated, *pictures])):
        raise InputError("found no mask, and no LabelMe or COCO annotations")
    return masks


def _plain_stem(path: Path) -> str:
    return path.stem.casefold().removesuffix(".labels")


def _others(files: list[Path], path: Path) -> list[Path]:
    """Partners may share the inputs' folder, but an input is not its own partner."""
    return [file for file in files if not (file.exists() and path.exists() and file.samefile(path))]
