"""`csp-iu learn`."""

from pathlib import Path
from typing import Annotated

import typer

from csp_iu.batch.job import Record, move_records
from csp_iu.cli import options, terminal
from csp_iu.cli.phrases import counted, show_files
from csp_iu.cli.terminal import say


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
    from csp_iu.learning.training import FOLDS
    from csp_iu.tasks.learn import learn

    with terminal.showing_progress():
        learned = learn(images, masks, knowledge, output, classifier=classifier, backbone=backbone)
    lessons = learned.lessons
    record = {
        "images": learned.images,
        "rules": [
            {"rule": each.rule.source.text, "obeyed": each.obeyed, "tested": each.tested}
            for each in lessons.rules
        ],
        "smoothing": lessons.smoothing,
        "compatibility": lessons.matrices[0].weight if lessons.matrices else 0,
        "validation": {
            "images": lessons.validation_images,
            "within_images": learned.images < FOLDS,
            "evidence": lessons.evidence_accuracy,
            "optimal": lessons.accuracy,
        },
        "files": [str(path) for path in learned.files],
    }
    if learned.moved:
        record["moved"] = move_records(learned.moved)
    (terminal.print_json if as_json else _show)(record)


def _show(record: Record) -> None:
    rules, validation = record["rules"], record["validation"]
    say(f"Learned from {counted(record['images'], 'image')}: {counted(len(rules), 'hard rule')}")
    if rules:
        rows = ([each["rule"], f"{each['obeyed']} of {each['tested']}"] for each in rules)
        terminal.table(["rule", "images"], rows)
    say(f"  smoothing {record['smoothing']:g}, compatibility weight {record['compatibility']:g}")
    say(
        f"  accuracy in validation on {counted(validation['images'], 'image')}: "
        f"{validation['evidence']:.1%} by evidence, {validation['optimal']:.1%} at the optimum"
    )
    if validation["within_images"]:
        say("  That is on left-out parts of the same images; expect much less on new ones.")
    show_files(record)
