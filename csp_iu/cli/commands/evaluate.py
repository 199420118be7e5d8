"""`csp-iu evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import csp_iu
from csp_iu.cli import options, terminal
from csp_iu.cli.phrases import MOST_LABELS_IN_A_MATRIX, Lines, counted, table
from csp_iu.cli.running import finish

if TYPE_CHECKING:
    from csp_iu.tasks.evaluate import Evaluation

_TITLES = {"evidence": "evidence alone", "smoothing": "with smoothing", "rules": "with rules"}


def command(
    examples: Annotated[
        list[Path],
        typer.Argument(metavar="[IMAGES] MASKS", help="Files or folders, paired by stem."),
    ],
    knowledge: options.Knowledge,
    segments: options.Segments = None,
    bands: options.Bands = None,
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    as_json: options.Json = False,
) -> None:
    """Measure accuracy, and what evidence, smoothing and rules each add."""
    images, masks, segments = options.labelled_images(examples, bands, segments)
    with terminal.showing_progress():
        evaluation = csp_iu.evaluate(
            images, masks, knowledge, segments=segments, time_limit=time_limit
        )
    finish(evaluation, _show(evaluation), as_json)


def _show(evaluation: "Evaluation") -> Lines:
    optimum, labels = evaluation.methods["optimal"], evaluation.labels
    counts = ", ".join(f"{count:,} {word}" for word, count in optimum.statuses.items())
    yield f"{counted(evaluation.images, 'image')} ({counts}): accuracy {optimum.accuracy:.1%}"
    yield f"  these regions allow at most {evaluation.ceiling:.1%}\n"
    yield from table(
        ["method", "accuracy", "mean IoU", "images worse", "violations", "in images"],
        (
            [
                _TITLES.get(name, name),
                f"{score.accuracy:.1%}",
                f"{score.mean_iou:.1%}",
                f"{evaluation.worse(name):.0%}",
                f"{score.violations.total():,}",
                f"{score.unlawful_images:,}",
            ]
            for name, score in evaluation.methods.items()
        ),
    )
    if len(labels) <= MOST_LABELS_IN_A_MATRIX:
        yield "\nWhat the optimum made of each true label, in per cent"
        rows = zip(labels, optimum.confusion.tolist(), strict=True)
        yield from table(
            ["", *labels],
            ([name, *(f"{100 * n / sum(row):.0f}" for n in row)] for name, row in rows if sum(row)),
        )
