"""The steps of learning, in order: survey the examples, train, find ranges, tune, keep rules."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from csp_iu.arrays import Floats, Ints, Singles
from csp_iu.budget import progress
from csp_iu.errors import InputError
from csp_iu.evidence import gather
from csp_iu.evidence.cascade import Cascade
from csp_iu.evidence.descriptors.canvas import is_photo
from csp_iu.evidence.trained import Recipe, recipe_of
from csp_iu.language import KnowledgeBase, Look, Quantity, Range, Rule
from csp_iu.learning.candidate_recipes import Candidates
from csp_iu.learning.compatibility import compatibilities
from csp_iu.learning.folds import Split, Unit, split
from csp_iu.learning.rule_mining import LEAST_IMAGES, Proposal, propose_for_solving, propose_rules
from csp_iu.learning.rule_weights import helpful_rules
from csp_iu.learning.training import Trained, Trainer
from csp_iu.learning.training_set import Example, Examples, hide_borders, sample_of, spread_over
from csp_iu.learning.true_masks import TrueMask, rules_borne_out
from csp_iu.learning.tuning import (
    ValidationScene,
    by_evidence,
    harmless_rules,
    labelled_pixels,
    settle_if_better,
    tune_weights,
)
from csp_iu.learning.validation import NO_OPTIMISM, Elsewhere, Validation, first_as_good
from csp_iu.scene.region_features import Features

Ranges = dict[str, tuple[float, float]]

PHOTO_DEPTH = Quantity(3, "%")  # A share, so that weights hold for photos of any size.
MAP_DEPTH = Quantity(12, "px")  # Deep, so that the weights tried reach heavy smoothing too.
LIGHT_SMOOTHING = 0.1  # Where validation cannot judge it: this clears specks, and spares lines.
# Tuning solves every validation scene many times.
_VALIDATION_IMAGES, _VALIDATION_REGIONS, _VALIDATION_PIXELS = 400, 220_000, 32_000_000
_SCENES_WITHOUT_LUCK = 20  # On so many, tuning one weight flatters too little to be worth finding.
_MOST_VETOED = 0.02  # A warning is due if looks veto this share of the true area.
_MOST_ON_NODATA = 0.1  # And if this share of a label cannot be used.

_PHOTO_FEATURES = ("hue", "saturation", "intensity", "y")
_MOST_FEATURES = 4  # Ranges are for people to read.
_QUANTILES = (0.05, 0.95)  # Mixed regions and mistakes in the masks lie outside these.
_REGIONS_KEPT = 500_000  # Bounds the memory, and is ample for quantiles.
_WIDEST_HUE = 240  # A wider arc says nothing.

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Statistics:
    """What the examples add to a knowledge base. The validations are on what was left out."""

    model: Cascade | None
    balance: float
    ranges: dict[str, Ranges]  # of the labels that had no looks
    rules: list[Proposal]
    matrices: list[Rule]
    smoothing: float
    border_depth: Quantity | None
    settle_borders: bool
    bands: tuple[str, ...] | None  # of images that are no photos
    nodata: int | None  # as in `Example`
    validation_images: int
    left_out: Unit
    hide_borders: bool  # whether the labels do
    by_evidence: Validation
    validation: Validation  # of the optimum
    elsewhere: Elsewhere | None = None


def learn_from(examples: Examples, kb: KnowledgeBase, recipe: Recipe | None) -> Statistics:
    """Learn all that the examples show. Without a recipe, ranges take the place of a classifier."""
    first, *_ = sample = sample_of(examples)
    first.graph.geometry.require_plane("learning")
    if kb.border_depth is None and first.raster.georeference:
        kb = replace(kb, border_depth=MAP_DEPTH)
    elif kb.border_depth is None and is_photo(first.raster):
        kb = replace(kb, border_depth=PHOTO_DEPTH)
    candidates = Candidates.of(recipe or recipe_of(kb), sample, len(examples))
    with TemporaryDirectory(prefix="csp-iu-") as folder:
        trainer = None
        if recipe is not None:
            trainer = Trainer(sample, len(examples), recipe, candidates, Path(folder))
        finder, masks, nodata, splits = _survey(examples, kb, trainer, candidates.reach)
        trained = trainer.train(kb.label_names) if trainer else Trained()
    model, held_out, balance, optimism, elsewhere = trained
    found = zip(kb.labels, finder.ranges(), strict=True)
    ranges = {label.name: spans for label, spans in found if spans and not label.looks}
    numbers = quick_to_solve(first, len(examples))
    scenes = _validation_scenes(examples, numbers, _with_looks(kb, ranges), held_out)
    units = [splits[number].units for number in numbers]

    if are_hidden := hide_borders(sample):
        tuned, of_smoothing = replace(kb, smoothing=LIGHT_SMOOTHING), NO_OPTIMISM
    else:
        tuned = tune_weights(scenes, kb, compatibilities(masks, len(kb.labels)))
        of_smoothing = _optimism_of_smoothing(scenes, units, tuned)
    proposals = _proposals(masks, scenes, units, tuned)
    kept = harmless_rules(scenes, tuned, [each.rule for each in proposals])
    final = replace(tuned, rules=(*tuned.rules, *kept))
    if are_hidden:  # Such labels cannot tell where a border is best.
        scenes = [replace(scene, mask=None) for scene in scenes]
    settles, validation = settle_if_better(scenes, units, final)
    return Statistics(
        model=model,
        balance=balance,
        ranges=ranges,
        rules=[proposal for proposal in proposals if proposal.rule in kept],
        matrices=list(tuned.rules[len(kb.rules) :]),
        smoothing=tuned.smoothing,
        border_depth=kb.border_depth,
        settle_borders=settles,
        bands=None if is_photo(first.raster) else first.raster.band_names,
        nodata=nodata,
        validation_images=len(scenes),
        left_out=splits[0].unit,
        hide_borders=are_hidden,
        by_evidence=by_evidence(scenes, units).less(optimism),
        validation=validation.less(optimism + of_smoothing),
        elsewhere=elsewhere,
    )


def _proposals(
    masks: Sequence[TrueMask],
    scenes: Sequence[ValidationScene],
    units: Sequence[Ints],
    tuned: KnowledgeBase,
) -> list[Proposal]:
    """The rules that nearly all masks obey, and any others that improve the labels."""
    if not masks:
        return []
    reliable = propose_for_solving(masks, tuned)
    said = {each.rule.source.text for each in reliable}
    others = [each for each in propose_rules(masks, tuned) if each.rule.source.text not in said]
    return [*reliable, *helpful_rules(scenes, units, tuned, others)]


def _optimism_of_smoothing(
    scenes: Sequence[ValidationScene], units: Sequence[Ints], tuned: KnowledgeBase
) -> Floats:
    """That of choosing the tuned weight among its rivals."""
    if len(scenes) >= _SCENES_WITHOUT_LUCK:
        return NO_OPTIMISM
    slow = scenes[0].lazy_rules(tuned)
    quick = replace(tuned, rules=tuple(rule for rule in tuned.rules if rule not in slow))
    weight, trials = tuned.smoothing or LIGHT_SMOOTHING, []
    for smoothing in (0, weight / 2, weight, 2 * weight):
        labels = [scene.optimum(replace(quick, smoothing=smoothing)) for scene in scenes]
        truths = [scene.truth for scene in scenes]
        trials.append(Validation.of(zip(truths, labels, units, strict=True)))
    return first_as_good(trials, errors=0).optimism


def _survey(
    examples: Examples, kb: KnowledgeBase, trainer: Trainer | None, reach: int
) -> tuple["_RangeFinder", list[TrueMask], int | None, list[Split]]:
    """Read each example once: the ranges so far, the full masks, the nodata value and the folds."""
    finder, masks, splits, nodatas = _RangeFinder(len(examples)), [], [], []
    areas, drawn = np.zeros((2, len(kb.labels)), np.int64)

    def surveyed(number: int) -> tuple[Example, Split]:
        progress.info("measuring image %d of %d", number + 1, len(examples))
        example = examples[number]()
        splits.append(split(example, number, len(examples), reach))
        finder.add(example)
        nodatas.append(example.nodata)
        areas[:] += example.truth.sum(axis=0)
        drawn[:] += np.bincount(example.mask[example.mask >= 0], minlength=len(drawn))
        if mask := TrueMask.of(example.mask, kb, example.raster.georeference, example.void):
            masks.append(mask)
        return example, splits[-1]

    if trainer is not None:
        trainer.add(map(surveyed, range(len(examples))))
    else:
        for number in range(len(examples)):
            surveyed(number)
    _warn_of_labels_on_nodata(areas, drawn, kb)
    require_labels(areas, kb)
    rules_borne_out(masks, kb)
    if len(masks) < LEAST_IMAGES:
        message = "No hard rule is learned: that takes %d fully labelled images, not %d."
        _log.info(message, LEAST_IMAGES, len(masks))
        if len(examples) >= LEAST_IMAGES:
            advice = "If the unlabelled pixels are outlines over %d wide, raise `outline_width`."
            _log.info(advice, kb.outline_width)
    return finder, masks, next((each for each in nodatas if each is not None), None), splits


def _warn_of_labels_on_nodata(used: Ints, drawn: Ints, kb: KnowledgeBase) -> None:
    lost = 1 - used / np.maximum(drawn, 1)
    if len(labels := np.flatnonzero((drawn > 0) & (lost > _MOST_ON_NODATA))):
        _log.warning(
            "Some labels lie where a band has no data, or outside the segments, and are not used: "
            "%s. To use them, leave out the band with the gaps.",
            ", ".join(f"{lost[label]:.0%} of {kb.label_names[label]}" for label in labels),
        )


def require_labels(areas: Ints, kb: KnowledgeBase) -> None:
    if (shown := np.count_nonzero(areas)) < 2:
        raise InputError(
            f"learning needs examples of two labels or more, and the masks show {shown}; "
            "check the labels' values and `ignore`"
        )
    if missing := [name for name, area in zip(kb.label_names, areas, strict=True) if not area]:
        _log.warning(
            "There is no example of %s, so nothing is learned of that.", ", ".join(missing)
        )


def _with_looks(kb: KnowledgeBase, ranges: dict[str, Ranges]) -> KnowledgeBase:
    labels = []
    for label in kb.labels:
        found = ranges.get(label.name, {})
        spans = tuple(Range(name, *found[name], 1.0, False, label.source) for name in found)
        labels.append(replace(label, looks=(Look(spans, None, label.source),)) if spans else label)
    return replace(kb, labels=tuple(labels))


def quick_to_solve(first: Example, count: int) -> list[int]:
    """The numbers of as many examples as are quick to solve, going by the size of the first."""
    room = (_VALIDATION_REGIONS // max(len(first.graph), 1), _VALIDATION_PIXELS // first.mask.size)
    return spread_over(count, max(1, min(_VALIDATION_IMAGES, *room)))


def _validation_scenes(
    examples: Examples, numbers: list[int], kb: KnowledgeBase, held_out: Sequence[Singles] | None
) -> list[ValidationScene]:
    scenes = []
    for number in numbers:
        example = examples[number]()
        scores = None if held_out is None else held_out[number]
        evidence = gather(Features(example.graph, kb.features), kb, scores)
        mask = None if example.has_regions else example.mask
        scenes.append(ValidationScene(example.graph, example.truth, evidence, mask))
    vetoed = sum(int(scene.truth[~scene.evidence.admitted].sum()) for scene in scenes)
    if (share := vetoed / labelled_pixels(scenes)) > _MOST_VETOED:
        _log.warning(
            "Your looks veto the true label of %.0f%% of the labelled area. Widen their ranges, "
            "give them `veto: false`, or delete them to have them learned.",
            100 * share,
        )
    return scenes


class _RangeFinder:
    """Finds the ranges of a few plain features that hold most of each label's area."""

    def __init__(self, count: int) -> None:
        self._rows_an_image = max(1, _REGIONS_KEPT // count)
        self._names: tuple[str, ...] = ()
        self._values: list[Floats] = []
        self._weights: list[Floats] = []

    def add(self, example: Example) -> None:
        raster = example.raster
        if not self._names:
            bands = raster.band_names
            places = np.linspace(0, len(bands) - 1, min(len(bands), _MOST_FEATURES))
            spaced = tuple(bands[round(place)] for place in places)
            self._names = _PHOTO_FEATURES if is_photo(raster) else spaced
        rows = np.flatnonzero(example.truth.any(axis=1))
        rows = rows[:: 1 + len(rows) // self._rows_an_image]
        self._values.append(np.array([example.graph.feature(name)[rows] for name in self._names]))
        self._weights.append(example.truth[rows].astype(np.float64))

    def ranges(self) -> list[Ranges]:
        """Each label's ranges, once all examples are added. A label in no mask has none."""
        values, labels = np.hstack(self._values), np.vstack(self._weights).T
        return [self._of_label(values, weights) if weights.any() else {} for weights in labels]

    def _of_label(self, values: Floats, weights: Floats) -> Ranges:
        ranges = {}
        for name, column in zip(self._names, values, strict=True):
            span = _arc(column, weights) if name == "hue" else _span(column, weights)
            if span is not None:
                ranges[name] = (float(f"{span[0]:.3g}"), float(f"{span[1]:.3g}"))
        return ranges


def _span(values: Floats, weights: Floats) -> tuple[float, float]:
    low, high = np.quantile(values, _QUANTILES, weights=weights, method="inverted_cdf")
    return low, high


def _arc(hues: Floats, weights: Floats) -> tuple[float, float] | None:
    """The span of hues, with the circle cut opposite their mean."""
    cut = np.degrees(np.angle(weights @ np.exp(1j * np.radians(hues)))) + 180
    low, high = _span((hues - cut) % 360, weights)
    if high - low > _WIDEST_HUE:
        return None
    return np.floor(low + cut + 1e-6) % 360, np.ceil(high + cut - 1e-6) % 360
