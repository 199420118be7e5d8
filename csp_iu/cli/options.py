"""Options that several commands share, and their parsing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csp_iu.assumptions import SCORE_KINDS, assuming
from csp_iu.errors import InputError
from csp_iu.io.runs import names

if TYPE_CHECKING:
    from csp_iu.batch.inputs import Inputs
    from csp_iu.language import KnowledgeBase
    from csp_iu.problem import Scene

DEFAULT_FOLDER = Path(names.DEFAULT_FOLDER)
DEFAULT_SECONDS = 60.0

Knowledge = Annotated[
    str, typer.Option("-k", "--knowledge", metavar="KB", help="A YAML file or a bundled name.")
]
Folder = Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Where files go.")]
Images = Annotated[
    list[Path] | None, typer.Argument(metavar="IMAGE", help="Images, or folders of them.")
]
Masks = Annotated[list[Path], typer.Argument(metavar="MASK...", help="Masks, or folders of them.")]
Series = Annotated[
    bool, typer.Option("--series", help="The masks, or one file's bands, are dates of one place.")
]
ImageOfMask = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The image, or a folder of them, for rules on colours."),
]
Bands = Annotated[
    list[str] | None,
    typer.Option("--band", metavar="NAME=FILE", help="A band, or a layer for IMAGE. Repeat it."),
]
Segments = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Your own segment ids or polygons, or a folder of them."),
]
Scores = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Your own probabilities, or a folder paired by stem."),
]
Objects = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Also write the objects' outlines, as .gpkg or .geojson."),
]
TimeLimit = Annotated[
    float, typer.Option(metavar="SECONDS", min=0, help="How long to search, for each input.")
]
Engine = Annotated[
    str, typer.Option(metavar="NAME", help="native, or cpsat to give CP-SAT the whole network.")
]
Evidence = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A UAI evidence file, for a model file.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object for each input.")]


_OF_ANY_FILE = ("crs", "exif", "palette", "spacing", "orientation", "class_field")
_ASSUMPTIONS = {
    "crs": Annotated[
        str | None,
        typer.Option(metavar="CODE", help="The CRS of files that state none, such as EPSG:32633."),
    ],
    "exif": Annotated[
        str | None,
        typer.Option(
            metavar="apply|ignore",
            help="Whether masks were made on a rotated photo as it is shown, or as it is stored.",
        ),
    ],
    "palette": Annotated[
        str | None,
        typer.Option(metavar="indices|colours", help="Which counts in masks that have a palette."),
    ],
    "spacing": Annotated[
        str | None,
        typer.Option(metavar="X,Y,Z", help="The voxels' size in mm, for volumes that state none."),
    ],
    "orientation": Annotated[
        str | None,
        typer.Option(metavar="RAS", help="Where x, y and z point, in volumes that do not say."),
    ],
    "class_field": Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The field that holds the labels of polygons or points."),
    ],
    "scores_are": Annotated[
        list[str] | None, typer.Option(metavar="KIND", help=f"{', '.join(SCORE_KINDS)}. Repeat it.")
    ],
    "segments_are": Annotated[
        str | None,
        typer.Option(metavar="whole|pieces", help="A region for each id, or for each piece of it."),
    ],
}


@dataclass(frozen=True)
class Workers:
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", metavar="N", min=1, max=1024, help="Cores to use. [default: all]"),
    ] = None
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Work on the Dask cluster at this address."),
    ] = None


@dataclass(frozen=True)
class Pins:
    points: Annotated[
        list[str] | None,
        typer.Option("--pin", metavar="X,Y[,Z]=LABEL", help="Fix the label at a pixel. Repeat it."),
    ] = None
    pin_mask: Annotated[
        Path | None,
        typer.Option("--pins", metavar="MASK", help="Fix the labels that a sparse mask gives."),
    ] = None

    @property
    def by_point(self) -> dict[tuple[int, ...], str]:
        pairs = _assignments(self.points, "--pin", "120,45=sky")
        return {point(at, "--pin"): name for at, name in pairs}


@dataclass(frozen=True)
class Scenes:
    segments: Segments = None
    scores: Scores = None
    bands: Bands = None
    grid: Annotated[
        str | None,
        typer.Option(metavar="WIDTHxHEIGHT", help="A grid of cells in place of an image."),
    ] = None

    def inputs(
        self,
        images: Sequence[Path] | None,
        kbs: Sequence["KnowledgeBase"],
        pins: Pins | None = None,
        output_folder: Path | None = None,
        truth: Path | None = None,
    ) -> list["Inputs"]:
        """The scenes that these options describe."""
        from csp_iu.batch.inputs import Inputs

        bands = _band_files(self.bands)
        grid = None if self.grid is None else _two_numbers(self.grid, "[xX×]", "--grid", "4x2")
        pins = pins or Pins()
        shared = Inputs(kbs=kbs, bands=bands, grid=grid, points=pins.by_point)
        return shared.for_scenes(
            images or (),
            output_folder,
            scores=self.scores,
            segments=self.segments,
            pins=pins.pin_mask,
            truth=truth,
        )


def labelled_images(
    paths: list[Path], bands: Bands, segments: Segments
) -> tuple["Path | Scene", Path, Segments]:
    """The images, the masks and the segments, from `[IMAGES] MASKS` and the options."""
    from csp_iu.problem import Scene

    *images, masks = paths
    if len(images) > 1:
        raise InputError(
            f"give IMAGES and MASKS, and not {len(paths)} paths; "
            "name a folder, or put quotes round a pattern"
        )
    if not bands and not images:
        raise InputError("give IMAGES before MASKS, or each band with --band")
    if not bands:
        return images[0], masks, segments
    if not images:
        return Scene.from_bands(_band_files(bands), segments), masks, None
    if images[0].is_dir():
        raise InputError("--band adds a layer to one image, and this is a folder", images[0])
    return Scene.from_image(images[0], segments, layers=_band_files(bands)), masks, None


def _band_files(bands: Bands) -> dict[str, Path]:
    return {name: Path(file) for name, file in _assignments(bands, "--band", "nir=b4.tif")}


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of its groups.

    A parameter whose type is a dataclass is a group, and stands for an option for each field. A
    command that reads pixels also gets the options that settle ambiguous files.
    """
    groups, options = {}, list[Parameter]()
    for parameter in signature(command).parameters.values():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            groups[parameter.name] = group
            options += signature(group).parameters.values()
        else:
            options.append(parameter)
    own = {each.name for each in options}
    assumed = list(_OF_ANY_FILE) if own & {"masks", "scores", "examples"} else []
    assumed += ["scores_are"] if "scores" in own else []
    assumed += ["segments_are"] if "segments" in own else []
    options += [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=_ASSUMPTIONS[name])
        for name in assumed
    ]

    @wraps(command)
    def whole_command(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(*(given.pop(each.name) for each in fields(group)))
        with assuming(**{name: value for name in assumed if (value := given.pop(name))}):
            command(**given)

    keywords = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in options]
    vars(whole_command)["__signature__"] = Signature(keywords)
    return whole_command


def check_objects(path: Path | None, inputs: int) -> None:
    if path is not None:
        from csp_iu.io.vectors.object_layers import require_format

        require_format(path)
        if inputs > 1:
            raise InputError(f"--objects writes one file, but there are {inputs} inputs")


def point(text: str, option: str) -> tuple[int, ...]:
    if re.fullmatch(r"\s*\d+\s*(,\s*\d+\s*){2}", text):
        return tuple(map(int, text.split(",")))
    return _two_numbers(text, ",", option, "120,45, or three in a volume")


def _two_numbers(text: str, between: str, option: str, example: str) -> tuple[int, int]:
    if not (match := re.fullmatch(rf"\s*(\d+)\s*{between}\s*(\d+)\s*", text)):
        raise InputError(f"{option} takes two whole numbers, such as {example}, not '{text}'")
    return int(match[1]), int(match[2])


def _assignments(texts: list[str] | None, option: str, example: str) -> list[tuple[str, str]]:
    pairs: dict[str, str] = {}
    for text in texts or ():
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            raise InputError(f"{option} takes a form such as {example}, not '{text}'")
        if pairs.setdefault(key, value) != value:
            raise InputError(f"{option} gives {key} twice, as {pairs[key]} and as {value}")
    return list(pairs.items())
