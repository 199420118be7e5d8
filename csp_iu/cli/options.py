"""Options that several commands share, and their parsing."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csp_iu.assumptions import SCORE_KINDS, assuming
from csp_iu.errors import InputError

if TYPE_CHECKING:
    from csp_iu.batch.sources import SceneSource

DEFAULT_FOLDER = Path("csp-iu-out")
DEFAULT_SECONDS = 60.0

Knowledge = Annotated[
    str, typer.Option("-k", "--knowledge", metavar="KB", help="A YAML file or a bundled name.")
]
Folder = Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Where files go.")]
Masks = Annotated[list[Path], typer.Argument(metavar="MASK...", help="Masks, or folders of them.")]
ImageOfMask = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The image, or a folder of them, for rules on colours."),
]
Segments = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Your own segment ids or polygons, or a folder of them."),
]
Scores = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Your own probabilities, or a folder paired by stem."),
]
Bands = Annotated[
    list[str] | None,
    typer.Option("--band", metavar="NAME=FILE", help="A band, or a layer for IMAGE. Repeat it."),
]
Grid = Annotated[
    str | None, typer.Option(metavar="WIDTHxHEIGHT", help="A grid of cells in place of an image.")
]
Points = Annotated[
    list[str] | None,
    typer.Option("--pin", metavar="X,Y=LABEL", help="Fix the label at a pixel. Repeat it."),
]
PinMask = Annotated[
    Path | None,
    typer.Option("--pins", metavar="MASK", help="Fix the labels that a sparse mask gives."),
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
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", metavar="N", min=1, max=1024, help="Cores to use. [default: all]"),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on the Dask cluster at this address.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object for each input.")]


_ASSUMPTIONS = {
    "crs": Annotated[
        str | None,
        typer.Option(metavar="CODE", help="The CRS of maps that state none, such as EPSG:32633."),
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
    "scores_are": Annotated[
        list[str] | None, typer.Option(metavar="KIND", help=f"{', '.join(SCORE_KINDS)}. Repeat it.")
    ],
}


def with_assumptions(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that reads pixels the options that settle ambiguous files."""
    signature = inspect.signature(command)
    own = signature.parameters
    if not own.keys() & {"masks", "scores"}:
        return command
    names = [name for name in _ASSUMPTIONS if name != "scores_are" or "scores" in own]

    @wraps(command)
    def assuming_command(**arguments: Any) -> None:
        given = {name: value for name in names if (value := arguments.pop(name))}
        with assuming(**given):
            command(**arguments)

    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter(n, keyword, default=None, annotation=_ASSUMPTIONS[n]) for n in names]
    vars(assuming_command)["__signature__"] = signature.replace(parameters=[*own.values(), *added])
    return assuming_command


def sources(
    images: list[Path] | None,
    *,
    bands: list[str] | None = None,
    grid: str | None = None,
    segments: Path | None = None,
    scores: Path | None = None,
    points: list[str] | None = None,
    pin_mask: Path | None = None,
    truth: Path | None = None,
    output_folder: Path | None = None,
) -> "list[SceneSource]":
    """The scenes that the shared options describe."""
    from csp_iu.batch.sources import scene_sources

    return scene_sources(
        images or (),
        bands={name: Path(file) for name, file in _assignments(bands, "--band", "nir=b4.tif")},
        grid=None if grid is None else _two_numbers(grid, "[xX×]", "--grid", "4x2"),
        segments=segments,
        scores=scores,
        pin_mask=pin_mask,
        truth=truth,
        points=pinned_points(points),
        output_folder=output_folder,
    )


def check_objects(path: Path | None, inputs: int) -> None:
    if path is not None:
        from csp_iu.io.vectors.object_layers import require_format

        require_format(path)
        if inputs > 1:
            raise InputError(f"--objects writes one file, but there are {inputs} inputs")


def point(text: str, option: str) -> tuple[int, int]:
    return _two_numbers(text, ",", option, "120,45")


def pinned_points(texts: list[str] | None) -> dict[tuple[int, ...], str]:
    return {point(at, "--pin"): name for at, name in _assignments(texts, "--pin", "120,45=sky")}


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
