"""`csp-iu score`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import csp_iu
from csp_iu.cli import options, terminal
from csp_iu.cli.phrases import MOST_LABELS_IN_A_MATRIX, Lines, bold, counted, dim, more, table
from csp_iu.cli.running import finish

if TYPE_CHECKING:
    from csp_iu.tasks.assessment import Assessment, Figures

_MOST_MASKS_SHOWN = 10


def command(
    masks: Annotated[Path, typer.Argument(metavar="MASKS", help="A finished mask, or a folder.")],
    truth: Annotated[
        Path,
        typer.Argument(metavar="TRUTH", help="Masks paired by stem, polygons or points."),
    ],
    knowledge: options.Knowledge,
    folder: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="Write the tables here.")
    ] = None,
    no_distances: Annotated[
        bool, typer.Option("--no-distances", help="Skip the surface distances.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Measure how well finished masks agree with the truth."""
    with terminal.showing_progress():
        assessment = csp_iu.score(masks, truth, knowledge, distances=not no_distances)
    if folder is not None:
        assessment.save(folder)
    finish(assessment, _show(assessment), as_json)


def _show(assessment: "Assessment") -> Lines:
    whole, masks = assessment.whole, assessment.masks
    name = whole.name if len(masks) == 1 else counted(len(masks), "mask")
    means = f"mean IoU {whole.mean_iou:.1%}, mean F1 {whole.agreement.mean_f1:.1%}"
    yield [bold(name), f": accuracy {whole.accuracy:.1%}, {means}"]
    yield from _what_counts(whole)
    yield ""
    yield from _by_label(assessment)
    yield from _confusion(assessment)
    if len(masks) > 1:
        yield from _worst_masks(masks)


def _what_counts(whole: "Figures") -> Lines:
    left_out = f", and {whole.left_out:,} with no truth" if whole.left_out else ""
    yield f"  {counted(whole.scored, whole.counted.removesuffix('s'))} scored{left_out}"
    if whole.uncovered:
        yield f"  not scored, since the mask has no data there: {whole.uncovered:,}"
    if whole.missed:
        rest = _share(whole.agreement.accuracy_where_labelled)
        yield f"  wrong, since unlabelled: {whole.missed:,}; the rest score {rest}"


def _by_label(assessment: "Assessment") -> Lines:
    whole, rows = assessment.whole, assessment.by_label.values()
    is_volume = whole.counted == "voxels"
    columns = {
        "users_accuracy": ("user's", _share),
        "producers_accuracy": ("producer's", _share),
        "f1": ("Dice" if is_volume else "F1", _share),
        "iou": ("IoU", _share),
    }
    if is_volume and len(assessment.masks) > 1:
        columns["f1_by_mask"] = "Dice by mask", _share
    if whole.area_unit is not None:
        columns["area"] = whole.area_unit, _size
        if whole.counted != "points":
            columns["true_area"] = f"true {whole.area_unit}", _size
    if whole.distances is not None:
        titles = {"hausdorff": "HD", "hausdorff_95": "HD95", "average_distance": "ASSD"}
        columns |= {key: (f"{each} {whole.distances.unit}", _size) for key, each in titles.items()}
    yield from table(
        ["label", *(title for title, _ in columns.values())],
        ([row["label"], *(text(row[key]) for key, (_, text) in columns.items())] for row in rows),
    )
    if "true_area" in columns and whole.left_out and whole.area.sum() > whole.true_area.sum():
        yield dim(f"  The column {whole.area_unit} also counts what has no truth.")
    if whole.distances is not None and len(assessment.masks) > 1:
        measured = sum(each.distances is not None for each in assessment.masks)
        among = (
            "the masks"
            if measured == len(assessment.masks)
            else f"the {measured:,} masks with dense truth"
        )
        yield dim(f"  Distances are means over {among}, where both sides have the label.")


def _confusion(assessment: "Assessment") -> Lines:
    present = assessment.whole.agreement.present
    if len(present) > MOST_LABELS_IN_A_MATRIX:
        return
    names = [assessment.labels[label] for label in present]
    rows = zip(names, assessment.confusion[present][:, present].tolist(), strict=True)
    yield f"\nWhat each true label was given, in {assessment.whole.counted}"
    yield from table(["", *names], ([name, *(f"{n:,}" for n in row)] for name, row in rows))


def _worst_masks(masks: list["Figures"]) -> Lines:
    ranked = sorted((each for each in masks if each.scored), key=lambda each: each.mean_iou)
    shown = ranked[:_MOST_MASKS_SHOWN]
    yield "\nThe masks, from the lowest mean IoU"
    yield from table(
        ["mask", "accuracy", "mean IoU"],
        ([each.name, _share(each.accuracy), _share(each.mean_iou)] for each in shown),
    )
    yield from more(len(masks) - len(shown), "  ")


def _share(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.1%}"


def _size(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
