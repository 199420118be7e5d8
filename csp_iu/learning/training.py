"""Train a cascade, and choose its descriptors, its stages and its balance by cross-validation.

Each member of a stage leaves out one fold of the examples and then labels it. The next stage and
the tuning thus see mistakes like those on new images, and no example is lost to validation.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.budget import progress
from csp_iu.cores import in_threads
from csp_iu.evidence.cascade import Cascade, Stage, emphasised, scaling_of, standardise
from csp_iu.evidence.classifiers import CLASSIFIERS, Arrays
from csp_iu.evidence.descriptors import Canvas, Sites
from csp_iu.evidence.descriptors.context import context
from csp_iu.evidence.descriptors.likeness import looks_of
from csp_iu.evidence.preprocessing import preprocessed
from csp_iu.evidence.trained import Recipe, fit_options
from csp_iu.learning.candidate_recipes import Candidates
from csp_iu.learning.describing import fit_describer, require_bands
from csp_iu.learning.folds import FOLDS, Split, origins_of
from csp_iu.learning.selection import select_columns
from csp_iu.learning.training_set import Example, augmented, turned
from csp_iu.learning.validation import NO_OPTIMISM, Elsewhere, Validation, first_as_good

_VALUES_A_MEMBER = 140_000_000  # 560 MB, for each of the members that train at once
_VALUES_OF_CONTEXT, _VALUES_FOR_SCALING = 50_000_000, 10_000_000
# A later stage has far less to learn, and a large perceptron would learn the scenes by heart.
_LATER_MLP = {"hidden": 96, "epochs": 3, "decay": 2}
_TRIAL_MLP = {"hidden": 64}
_SPECTRAL_MLP = {"mixup": 0.2}  # An even blend of two covers' spectra may be a third cover's.
# Fewer examples get more augmented copies.
_WANTED_REGIONS, _MOST_PIXELS, _MOST_COPIES = 700_000, 100_000_000, 5
_PIXELS_AT_ONCE = 8_000_000  # Bounds the memory of the threads that describe images.
_ROWS_FOR_SELECTION = 2_000  # Every subset of descriptors costs a fit.
_ROWS_FOR_TRIALS = 12_000  # Each candidate list of descriptors costs a fit for each fold.

_Allowed = Callable[[Split], Bools]  # the regions that a member may learn from


class Trained(NamedTuple):
    """A model, and each example's probabilities by members that did not learn from it."""

    model: Cascade | None = None
    held_out: list[Singles] | None = None
    balance: float = 0
    optimism: Floats = NO_OPTIMISM  # from the choices that were made on `held_out`
    elsewhere: Elsewhere | None = None


@dataclass(eq=False)
class _View:
    """An example or an augmented copy of it. Its large arrays wait on disk."""

    stem: Path
    centres: Floats
    targets: Singles
    split: Split
    looks: Singles
    columns: Ints | None = None  # those of the descriptors that are in use, if not all

    @property
    def is_labelled(self) -> Bools:
        return np.asarray(self.targets.any(axis=1))

    def save(self, name: str | int, array: Singles | Ints) -> None:
        stored = array.astype(np.float16) if array.dtype == np.float32 else array
        np.save(f"{self.stem}.{name}.npy", stored)

    def samples(self, stage: int, rows: Ints) -> Singles:
        """What the stage of this number sees of some regions."""
        samples: Singles = np.load(f"{self.stem}.{stage}.npy", mmap_mode="r")[rows]
        return samples if stage or self.columns is None else samples.take(self.columns, axis=1)


class _Job(NamedTuple):
    """An example to be described."""

    number: int
    canvas: Canvas
    truth: Ints
    split: Split
    random: Generator


class _Lesson(NamedTuple):
    """What one classifier learns from. The samples are standardised."""

    samples: Singles
    targets: Singles
    random: Generator


class _TrialSample(NamedTuple):
    """Some regions of each example, for quick cross-validation. The samples are standardised."""

    samples: Singles
    targets: Singles
    splits: list[Split]
    truths: list[Ints]


class Trainer:
    """`add` all of the `count` examples, and then `train`. `folder` is for temporary files.

    Each job for a thread has random numbers of its own, so that their order changes nothing.
    """

    def __init__(
        self,
        sample: Sequence[Example],
        count: int,
        recipe: Recipe,
        candidates: Candidates,
        folder: Path,
    ) -> None:
        self._describer = fit_describer(sample, recipe, candidates.groups, candidates.resize)
        self._recipe, self._candidates = recipe, candidates
        self._count, self._folder = count, folder
        self._random = np.random.default_rng(0)
        self._views: list[_View] = []
        self._originals: list[_View] = []
        self._truths: list[Ints] = []
        self._names: list[str] = []
        self._optimism = NO_OPTIMISM.copy()
        self._column_groups: list[str | None] = []
        self._images_at_once = min(FOLDS, _PIXELS_AT_ONCE // max(each.mask.size for each in sample))

    def add(self, examples: Iterable[tuple[Example, Split]]) -> None:
        for views in in_threads(self._views_of, self._jobs(examples), self._images_at_once):
            self._originals.append(views[0])
            self._views += views

    def _jobs(self, examples: Iterable[tuple[Example, Split]]) -> Iterator[_Job]:
        for number, (example, split) in enumerate(examples):
            require_bands(self._describer, example)
            canvas = self._describer.canvas(example.graph)
            if not number:
                self._column_groups = self._describer.column_groups(canvas)
            self._truths.append(example.truth)
            self._names.append(example.name)
            yield _Job(number, canvas, example.truth, split, self._new_random())

    def _views_of(self, job: _Job) -> list[_View]:
        """The example as it is, and then its augmented copies."""
        number, canvas, truth, split, random = job
        # A region weighs by its area, however few of its pixels a scribble labels.
        shares = truth / np.maximum(truth.sum(axis=1, keepdims=True), 1)
        targets = (shares * canvas.sites.area[:, None]).astype(np.float32)
        views = [self._view(str(number), canvas, targets, split)]
        for place in range(self._copies(canvas)):
            canvas = canvas.mirrored() if self._candidates.is_upright else turned(canvas, random)
            copy, kept = augmented(canvas, random)
            views.append(self._view(f"{number}-{place}", copy, targets[kept], split.of_rows(kept)))
        return views

    def train(self, labels: list[str]) -> Trained:
        """A further stage is kept only if it beats the last."""
        self._choose_descriptors()
        stages: list[Stage] = []
        held_out: list[Singles] = []
        for number in range(self._candidates.stages):
            if stages:
                add_context = partial(self._add_context, stages[-1], number)
                list(in_threads(add_context, self._views, self._images_at_once))
            stage = self._stage(number)
            found = list(in_threads(partial(_held_out, stage, number), self._originals, FOLDS))
            validation = self._validation(found)
            accuracy = 100 * validation.accuracy.value
            progress.info("stage %d has a held-out accuracy of %.1f%%", number + 1, accuracy)
            if stages and self._choose([self._validation(held_out), validation]) == 0:
                break
            stages, held_out = [*stages, stage], found
        if self._count < FOLDS:  # The labels of a few images are too precious to leave out.
            whole = [_everywhere] * FOLDS
            stages = [self._taught(stage, number, whole) for number, stage in enumerate(stages)]
        balance = self._choose_balance(held_out)
        emphasis = self._emphasis(balance)
        steps = self._recipe.steps
        model = Cascade(tuple(labels), self._describer, tuple(stages), steps, emphasis)
        held_out = [emphasised(each, emphasis) for each in held_out]
        return Trained(model, held_out, balance, self._optimism, self._elsewhere())

    def _new_random(self) -> Generator:
        return self._random.spawn(1)[0]

    def _choose(self, trials: list[Validation]) -> int:
        place, optimism = first_as_good(trials)
        self._optimism += optimism
        return place

    def _copies(self, canvas: Canvas) -> int:
        if self._recipe.copies is not None:
            return self._recipe.copies
        if canvas.band_means is not None:
            return 1
        room = _WANTED_REGIONS // len(canvas.sites), _MOST_PIXELS // canvas.sites.region_map.size
        return min(max(min(room) // self._count - 1, 1), _MOST_COPIES)

    def _view(self, name: str, canvas: Canvas, targets: Singles, split: Split) -> _View:
        view = _View(self._folder / name, canvas.sites.centres, targets, split, looks_of(canvas))
        view.save(0, preprocessed(self._describer.describe(canvas), self._recipe.steps))
        view.save("regions", canvas.sites.region_map)
        return view

    def _choose_descriptors(self) -> None:
        """Cross-validate each candidate on a sample of the regions, and keep one's columns."""
        if len(candidates := self._candidates.descriptors) == 1:
            return
        progress.info("trying %d lists of descriptors", len(candidates))
        sample = self._trial_sample()
        trials = [
            self._trial(sample._replace(samples=sample.samples.take(self._columns(groups), axis=1)))
            for groups in candidates
        ]
        chosen = candidates[self._choose(trials)]
        groups = tuple(name for name in self._describer.groups if name in chosen)
        if groups != self._describer.groups:
            self._describer = replace(self._describer, groups=groups)
            columns = self._columns(groups)
            for view in self._views:
                view.columns = columns

    def _columns(self, groups: tuple[str, ...]) -> Ints:
        """Those of some groups, and of the backbone."""
        return np.flatnonzero([group in (*groups, None) for group in self._column_groups])

    def _elsewhere(self) -> Elsewhere | None:
        """How much worse a small classifier does when whole origins are left out."""
        if (origins := origins_of(self._names)) is None:
            return None
        progress.info("trying the classifier on origins that it has not seen")
        sample, (names, numbers) = self._trial_sample(), np.unique(origins, return_inverse=True)
        folds = zip(sample.truths, (numbers % FOLDS).tolist(), strict=True)
        apart = sample._replace(splits=[Split.whole(len(truth), fold) for truth, fold in folds])
        loss = self._trial(sample).figures[:, 0] - self._trial(apart).figures[:, 0]
        return Elsewhere(names.tolist(), np.maximum(loss, 0))

    def _trial_sample(self) -> _TrialSample:
        labelled = [view.is_labelled for view in self._originals]
        rows = _thinned(labelled, _ROWS_FOR_TRIALS, self._random)
        samples, targets = _stacked(self._originals, 0, rows)
        standardise(samples, scaling_of(samples))
        splits = [view.split.of_rows(own) for view, own in zip(self._originals, rows, strict=True)]
        truths = [truth[own] for truth, own in zip(self._truths, rows, strict=True)]
        return _TrialSample(samples, targets, splits, truths)

    def _trial(self, sample: _TrialSample) -> Validation:
        samples, targets, splits, truths = sample
        folds = np.concatenate([split.folds for split in splits])
        teaches = np.concatenate([split.teaches for split in splits])
        labels = np.zeros(len(samples), np.int64)
        tried = [fold for fold in range(FOLDS) if teaches[:, fold].any() and fold in folds]
        lessons = (
            _Lesson(samples[seen], targets[seen], self._new_random()) for seen in teaches.T[tried]
        )
        members = list(in_threads(partial(self._fit, _TRIAL_MLP), lessons, FOLDS))
        for fold, member in zip(tried, members, strict=True):
            found = CLASSIFIERS[self._recipe.classifier].predict(member, samples[folds == fold])
            labels[folds == fold] = found.argmax(axis=1)
        parts = np.split(labels, np.cumsum([len(truth) for truth in truths])[:-1])
        return Validation.of(zip(truths, parts, (split.units for split in splits), strict=True))

    def _choose_balance(self, held_out: list[Singles]) -> float:
        balances = self._candidates.balances
        trials = [
            self._validation([emphasised(each, emphasis) for each in held_out])
            for emphasis in map(self._emphasis, balances)
        ]
        return balances[self._choose(trials)]

    def _emphasis(self, balance: float) -> Singles | None:
        """Logit adjustment (Menon and others, 2021). A label that no mask shows gains nothing."""
        if not balance:
            return None
        areas = sum(view.targets.sum(axis=0) for view in self._originals)
        shares = np.where(areas > 0, areas / np.max(areas), 1)
        return np.asarray(shares**-balance, np.float32)

    def _validation(self, probabilities: list[Singles]) -> Validation:
        labels = (each.argmax(axis=1) for each in probabilities)
        units = (view.split.units for view in self._originals)
        return Validation.of(zip(self._truths, labels, units, strict=True))

    def _add_context(self, last: Stage, number: int, view: _View) -> None:
        """Save what the stage of this number will see.

        All of a region's context is by the member that left it out, or its label would leak in.
        """
        sites = Sites(np.load(f"{view.stem}.regions.npy"), view.centres)
        samples, parts = view.samples(number - 1, np.arange(len(sites))), []
        for fold in np.unique(view.split.folds).tolist():
            probabilities = last.predict([samples], fold)
            around = context(probabilities, sites, view.looks, self._describer.groups)
            parts.append(around[view.split.folds == fold])
        order = np.argsort(view.split.folds, kind="stable")
        view.save(number, np.concatenate(parts)[np.argsort(order)])

    def _stage(self, number: int) -> Stage:
        progress.info("training stage %d of %d", number + 1, self._candidates.stages)
        sample, _ = self._gathered(number, _everywhere, _VALUES_FOR_SCALING, self._random)
        scaling = scaling_of(sample)
        columns = self._selected(number, scaling) if self._recipe.select else None
        stage = Stage(self._recipe.classifier, scaling, (), columns)
        return self._taught(stage, number, [partial(_teaching, fold) for fold in range(FOLDS)])

    def _taught(self, stage: Stage, number: int, allowances: Sequence[_Allowed]) -> Stage:
        """The stage with a new member for each choice of regions."""
        most = _VALUES_OF_CONTEXT if number else _VALUES_A_MEMBER

        def member(job: tuple[_Allowed, Generator]) -> Arrays:
            allowed, random = job
            samples, targets = self._gathered(number, allowed, most, random)
            standardise(samples, stage.scaling)
            chosen = samples if stage.columns is None else samples.take(stage.columns, axis=1)
            return self._fit(_LATER_MLP if number else {}, _Lesson(chosen, targets, random))

        jobs = [(allowed, self._new_random()) for allowed in allowances]
        return replace(stage, members=tuple(in_threads(member, jobs, FOLDS)))

    def _fit(self, mlp_defaults: Mapping[str, float], lesson: _Lesson) -> Arrays:
        options = fit_options(self._recipe)
        if self._recipe.classifier == "mlp":
            is_spectral = self._describer.band_scaling is not None
            options = {**(_SPECTRAL_MLP if is_spectral else {}), **mlp_defaults, **options}
        return CLASSIFIERS[self._recipe.classifier].fit(*lesson, **options)

    def _selected(self, stage: int, scaling: Singles) -> Ints:
        """The columns that do best when half of the folds are judged by the other half."""
        most = _ROWS_FOR_SELECTION * scaling.shape[1]
        training = self._gathered(stage, lambda split: split.folds % 2 == 0, most, self._random)
        validation = self._gathered(stage, lambda split: split.folds % 2 == 1, most, self._random)
        for samples, _ in (training, validation):
            standardise(samples, scaling)
        return select_columns(training, validation, self._recipe, self._random)

    def _gathered(
        self, stage: int, allowed: _Allowed, most_values: int, random: Generator
    ) -> tuple[Singles, Singles]:
        """The samples and targets of the labelled regions that are allowed, thinned to fit."""
        usable = [view.is_labelled & allowed(view.split) for view in self._views]
        if not any(each.any() for each in usable):  # All the labels lie in one fold.
            return self._gathered(stage, _everywhere, most_values, random)
        rows = _thinned(usable, most_values / _width(self._views[0], stage), random)
        return _stacked(self._views, stage, rows)


def _thinned(usable: list[Bools], most: float, random: Generator) -> list[Ints]:
    """About `most` of the usable rows in all, drawn at random."""
    share = most / sum(map(np.count_nonzero, usable))
    return [np.flatnonzero(each & (random.random(len(each)) < share)) for each in usable]


def _held_out(stage: Stage, number: int, view: _View) -> Singles:
    """Each region's probabilities, by the member that left out its fold."""
    probabilities = np.empty_like(view.targets)
    for fold in np.unique(view.split.folds).tolist():
        rows = np.flatnonzero(view.split.folds == fold)
        probabilities[rows] = stage.predict([view.samples(number, rows)], fold)
    return probabilities


def _everywhere(split: Split) -> Bools:
    return np.ones(len(split.folds), bool)


def _teaching(fold: int, split: Split) -> Bools:
    return split.teaches[:, fold]


def _width(view: _View, stage: int) -> int:
    return int(view.samples(stage, np.arange(0)).shape[1])


def _stacked(views: list[_View], stage: int, chosen: list[Ints]) -> tuple[Singles, Singles]:
    """The samples and the targets of some rows of each view."""
    samples, start = np.empty((sum(map(len, chosen)), _width(views[0], stage)), np.float32), 0
    for view, rows in zip(views, chosen, strict=True):
        if len(rows):
            samples[start : start + len(rows)] = view.samples(stage, rows)
            start += len(rows)
    targets = [view.targets[rows] for view, rows in zip(views, chosen, strict=True)]
    return samples, np.concatenate(targets)
