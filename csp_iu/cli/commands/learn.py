"""`csp-iu learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import csp_iu
from csp_iu.cli import options, terminal
from csp_iu.cli.phrases import Lines, counted, table
from csp_iu.cli.running import finish
from csp_iu.errors import InputError

if TYPE_CHECKING:
    from csp_iu.learning import Statistics
    from csp_iu.learning.validation import Estimate
    from csp_iu.tasks.learn import Learned, LearnedRules


def command(
    examples: Annotated[
        list[Path],
        typer.Argument(
            metavar="[IMAGES] MASKS",
            help="Files or folders, paired by stem. Masks may be sparse, or polygons or points.",
        ),
    ],
    knowledge: options.Knowledge,
    output: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="NEW_KB", help="The YAML file to write."),
    ],
    segments: options.Segments = None,
    bands: options.Bands = None,
    scores: options.Scores = None,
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
    """Learn a classifier, ranges, rules and smoothing from labelled images, or rules from masks."""
    has_images = len(examples) > 1 or bool(bands)
    if not has_images and scores is None:
        if segments or classifier or backbone:
            raise InputError("--segments, --classifier and --backbone need IMAGES before MASKS")
        with terminal.showing_progress():
            mined = csp_iu.learn_rules(examples[0], knowledge, output)
        finish(mined, _show_rules(mined), as_json)
    images, masks = None, examples[-1]
    if has_images:
        images, masks, segments = options.labelled_images(examples, bands, segments)
    with terminal.showing_progress():
        learned = csp_iu.learn(
            images,
            masks,
            knowledge,
            output,
            segments=segments,
            scores=scores,
            classifier=classifier,
            backbone=backbone,
        )
    finish(learned, _show(learned), as_json)


def _show_rules(learned: "LearnedRules", example: str = "mask") -> Lines:
    rules = learned.rules
    hard = sum(each.rule.is_hard for each in rules)
    kinds = f", {hard} hard and {len(rules) - hard} soft" if rules else ""
    yield f"Learned from {counted(learned.masks, example)}: {counted(len(rules), 'rule')}{kinds}"
    rows = [
        [each.rule.source.text, str(each.rule.weight or "hard"), f"{each.obeyed} of {each.tested}"]
        for each in rules
    ]
    if rules:
        yield from table(["rule", "weight", rules[0].counted], rows)


def _show(learned: "Learned") -> Lines:
    lessons = learned.lessons
    yield from _show_rules(learned, "image")
    weights = f"smoothing {lessons.smoothing:g}, compatibility weight {learned.compatibility:g}"
    yield f"  {weights}{', borders settled' if lessons.settle_borders else ''}"
    if (model := lessons.model) is not None:
        stages, groups = counted(len(model.stages), "stage"), ", ".join(model.describer.groups)
        yield f"  {stages}, balance {lessons.balance:g}, descriptors: {groups}"
    yield from _show_validation(lessons, learned.kb.label_names, learned.kb.is_for_scores)


def _show_validation(lessons: "Statistics", names: list[str], of_scores: bool) -> Lines:
    validation, evidence = lessons.validation, lessons.by_evidence
    units = f"{'the' if of_scores else 'left-out'} {lessons.left_out} ({validation.units:,})"
    yield f"Validation on {units}, with 95% intervals:"
    first = "by the scores" if of_scores else "by evidence"
    rows = [
        [name, _with_interval(each.accuracy), _with_interval(each.mean_iou)]
        for name, each in ((first, evidence), ("at the optimum", validation))
    ]
    yield from table(["labelling", "accuracy", "mean IoU"], rows)
    by_label = zip(names, validation.iou, validation.units_by_label, strict=True)
    rows = [[name, f"{iou:.1%}", f"{units:,}"] for name, iou, units in by_label if units]
    yield from table(["label", "IoU", lessons.left_out], rows)
    if not validation.is_conclusive:
        yield "  That is too little to tell: the true figures may lie far off. Label more places."
    elif scarce := ", ".join(names[label] for label in validation.scarce_labels):
        yield f"  That is too little to tell the mean IoU. Give more examples of {scarce}."
    if lessons.elsewhere is not None:
        expected = validation.less(lessons.elsewhere.loss)
        one, *others = lessons.elsewhere.origins
        yield (
            f"  By their names, the images are from {one} and {len(others)} other places. In a "
            f"new one, expect about {expected.accuracy.value:.0%} accuracy and "
            f"{expected.mean_iou.value:.0%} mean IoU."
        )
    if of_scores:
        yield "  The settings were chosen on these too, so expect a little less gain on new scores."
    elif lessons.left_out != "images":
        yield "  That is on left-out parts of the same images; expect much less on new ones."
    if lessons.hide_borders:
        yield "  The labels lie far apart. If they avoid borders, the whole image will score less."


def _with_interval(estimate: "Estimate") -> str:
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"
