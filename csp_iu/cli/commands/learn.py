"""`csp-iu learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import csp_iu
from csp_iu.cli import options, terminal
from csp_iu.cli.phrases import Lines, counted, table
from csp_iu.cli.running import finish

if TYPE_CHECKING:
    from csp_iu.tasks.learn import Learned


def command(
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="An image, or a folder.")],
    masks: Annotated[
        Path, typer.Argument(metavar="MASKS", help="Full or sparse masks, paired by stem.")
    ],
    knowledge: options.Knowledge,
    output: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="NEW_KB", help="The YAML file to write."),
    ],
    segments: options.Segments = None,
    classifier: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="mlp (the default), rprop, bayes, euclidean, mahalanobis, knn or lvq.",
        ),
    ] = None,
    backbone: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A pretrained model, such as facebook/dinov2-small, or its folder."
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Learn a classifier, ranges, rules and smoothing from labelled images."""
    with terminal.showing_progress():
        learned = csp_iu.learn(
            images,
            masks,
            knowledge,
            output,
            segments=segments,
            classifier=classifier,
            backbone=backbone,
        )
    finish(learned, _show(learned), as_json)


def _show(learned: "Learned") -> Lines:
    lessons, rules = learned.lessons, learned.lessons.rules
    yield f"Learned from {counted(learned.images, 'image')}: {counted(len(rules), 'hard rule')}"
    if rules:
        rows = ([each.rule.source.text, f"{each.obeyed} of {each.tested}"] for each in rules)
        yield from table(["rule", "images"], rows)
    yield f"  smoothing {lessons.smoothing:g}, compatibility weight {learned.compatibility:g}"
    yield (
        f"  accuracy in validation on {counted(lessons.validation_images, 'image')}: "
        f"{lessons.evidence_accuracy:.1%} by evidence, {lessons.accuracy:.1%} at the optimum"
    )
    if learned.is_validated_within_images:
        yield "  That is on left-out parts of the same images; expect much less on new ones."
