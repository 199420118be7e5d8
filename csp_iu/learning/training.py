"""Train a cascade: fit its descriptors, select among them, and cross-validate its classifiers.

Each member of a stage leaves out one fold of the examples and then labels it. The next stage and
the tuning thus see mistakes like those on new images, and no example is lost to validation.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.budget import progress
from csp_iu.errors import InputError
from csp_iu.evidence.cascade import Cascade, Stage, scaling_of, standardise
from csp_iu.evidence.classifiers import CLASSIFIERS
from csp_iu.evidence.descriptors import GROUPS, Canvas, Describer, Sites, context
from csp_iu.evidence.descriptors.canvas import is_photo
from csp_iu.evidence.descriptors.describer import Maps
from csp_iu.evidence.descriptors.texture import patch_grids
from csp_iu.evidence.preprocessing import preprocessed
from csp_iu.evidence.trained import Recipe, fit_options
from csp_iu.learning.training_set import Example, Examples, augmented, spread_over
from csp_iu.metrics import region_accuracy

FOLDS = 4

_BLOCKS_ACROSS = 16  # Folds within an image are blocks, as neighbouring regions are too alike.
_VALUES_A_MEMBER = 160_000_000  # 640 MB
_VALUES_FOR_SCALING = 10_000_000
_WANTED_REGIONS, _MOST_COPIES = 600_000, 5  # Fewer examples get more augmented copies.
_ROWS_FOR_SELECTION = 2_000  # Every subset of descriptors costs a fit.
_PRICE_OF_ALL = 0.01  # In accuracy: of two subsets that do about as well, the smaller wins.

_IMAGES_SAMPLED, _ROWS_AN_IMAGE = 16, 5_000  # Plenty for means and covariances.
_LONGEST_SIDE = 640  # Describing takes time in proportion to the pixels.
_TEXTURE_AXES, _BAND_AXES = 32, 16  # The principal components that are kept.
_FILTERS, _FILTER_ROUNDS = 72, 12  # The centres at each scale, and the rounds, of k-means.
_WHITENING_FLOOR = 0.1  # Added to each variance, so that whitening does not amplify noise.
_CHANNEL_SPREAD = 25  # That of a photo's lightness.
_CONSTANT_BAND = 1e-30  # A smaller spread cannot be divided by in single precision.
_IMAGES_FOR_SCENES = 30  # With fewer, a whole scene's look just tells which image it is.


@dataclass(eq=False)
class _View:
    """An example or an augmented copy of it. Its large arrays wait on disk."""

    stem: Path
    centres: Floats
    targets: Singles
    folds: Ints
    parts: tuple[str, ...] = ("descriptors",)

    def save(self, name: str, array: Singles | Ints) -> None:
        stored = array.astype(np.float16) if array.dtype == np.float32 else array
        np.save(f"{self.stem}.{name}.npy", stored)

    def load(self, name: str) -> Singles:
        array: Singles = np.load(f"{self.stem}.{name}.npy", mmap_mode="r")
        return array

    def blocks(self, rows: Ints) -> list[Singles]:
        return [self.load(name)[rows] for name in self.parts]


class Trainer:
    """`add` each of the examples, and then `train`. `folder` is for temporary files."""

    def __init__(self, examples: Examples, recipe: Recipe, folder: Path) -> None:
        self._describer = _fit_describer(examples, recipe)
        self._recipe, self._count, self._folder = recipe, len(examples), folder
        self._random = np.random.default_rng(0)
        self._views: list[_View] = []
        self._originals: list[_View] = []

    def add(self, example: Example) -> None:
        _require_bands(self._describer, example)
        canvas = self._describer.canvas(example.graph)
        # A region weighs by its area, however few of its pixels a scribble labels.
        shares = example.truth / np.maximum(example.truth.sum(axis=1, keepdims=True), 1)
        targets = (shares * canvas.sites.area[:, None]).astype(np.float32)
        folds = self._folds(canvas.sites)
        self._originals.append(self._view(canvas, targets, folds))
        for _ in range(self._copies(canvas)):
            canvas = canvas.mirrored()
            copy, kept = augmented(canvas, self._random)
            self._view(copy, targets[kept], folds[kept])

    def train(self, labels: list[str]) -> tuple[Cascade, list[Singles]]:
        """The model, and each example's probabilities by members that did not learn from it.

        A stage that is no more accurate than the last is dropped.
        """
        stages: list[Stage] = []
        held_out, best = [], -1.0
        for number in range(self._recipe.stages):
            if stages:
                self._add_context(stages[-1])
            stage = self._stage(number)
            found = [self._held_out(stage, view) for view in self._originals]
            accuracy = self._accuracy(found)
            progress.info("stage %d has a held-out accuracy of %.1f%%", number + 1, 100 * accuracy)
            if accuracy <= best:
                break
            stages, held_out, best = [*stages, stage], found, accuracy
        return Cascade(tuple(labels), self._describer, tuple(stages), self._recipe.steps), held_out

    def _add_context(self, stage: Stage) -> None:
        for view in self._views:
            sites = Sites(np.load(f"{view.stem}.regions.npy"), view.centres)
            around = context(self._held_out(stage, view), sites, self._describer.groups)
            view.save("context", around)
            view.parts = ("descriptors", "context")

    def _accuracy(self, probabilities: list[Singles]) -> float:
        targets = np.concatenate([view.targets for view in self._originals], dtype=np.float64)
        return region_accuracy(targets, np.concatenate(probabilities).argmax(axis=1))

    def _copies(self, canvas: Canvas) -> int:
        if self._recipe.copies is not None:
            return self._recipe.copies
        if canvas.band_means is not None:
            return 1
        return min(max(_WANTED_REGIONS // (self._count * len(canvas.sites)) - 1, 1), _MOST_COPIES)

    def _folds(self, sites: Sites) -> Ints:
        """Each region's fold. Folds are whole images if there are enough, or else blocks."""
        if self._count >= FOLDS:
            return np.full(len(sites), len(self._originals) % FOLDS)
        rows, columns = (sites.centres * _BLOCKS_ACROSS).astype(np.int64).T
        return np.asarray((2 * rows + columns) % FOLDS)

    def _view(self, canvas: Canvas, targets: Singles, folds: Ints) -> _View:
        view = _View(self._folder / str(len(self._views)), canvas.sites.centres, targets, folds)
        view.save("descriptors", preprocessed(self._describer.describe(canvas), self._recipe.steps))
        view.save("regions", canvas.sites.region_map)
        self._views.append(view)
        return view

    def _stage(self, number: int) -> Stage:
        name, options = self._recipe.classifier, fit_options(self._recipe)
        scaling = scaling_of(self._gathered(range(FOLDS), _VALUES_FOR_SCALING)[0])
        columns = self._selected(scaling) if self._recipe.select else None
        areas = sum(view.targets.sum(axis=0) for view in self._originals)
        emphasis = np.maximum(areas, 1, dtype=np.float32) ** -self._recipe.balance
        members = []
        for fold in range(FOLDS):
            done, total = number * FOLDS + fold, self._recipe.stages * FOLDS
            progress.info("training classifier %d of %d", done + 1, total)
            samples, targets = self._gathered(set(range(FOLDS)) - {fold}, _VALUES_A_MEMBER)
            standardise(samples, scaling)
            if columns is not None:
                samples = samples[:, columns]
            targets *= emphasis
            members.append(CLASSIFIERS[name].fit(samples, targets, self._random, **options))
            del samples
        return Stage(name, scaling, tuple(members), columns)

    def _selected(self, scaling: Singles) -> Ints:
        """The columns that do best when half of the folds are judged by the other half."""
        most = _ROWS_FOR_SELECTION * scaling.shape[1]
        training, validation = (self._gathered(range(first, FOLDS, 2), most) for first in (0, 1))
        for samples, _ in (training, validation):
            standardise(samples, scaling)
        return _select_columns(training, validation, self._recipe, self._random)

    def _gathered(self, folds: Collection[int], most_values: int) -> tuple[Singles, Singles]:
        """The samples and targets of the labelled regions in some folds, thinned to fit."""
        usable = [view.targets.any(axis=1) & np.isin(view.folds, [*folds]) for view in self._views]
        if not (total := sum(map(np.count_nonzero, usable))):  # All the labels lie in the others.
            return self._gathered(range(FOLDS), most_values)
        width = sum(block.shape[1] for block in self._views[0].blocks(np.arange(0)))
        share = most_values / (width * total)
        chosen = [
            np.flatnonzero(each & (self._random.random(len(each)) < share)) for each in usable
        ]
        samples, start = np.empty((sum(map(len, chosen)), width), np.float32), 0
        for view, rows in zip(self._views, chosen, strict=True):
            if len(rows):
                np.concatenate(view.blocks(rows), axis=1, out=samples[start : start + len(rows)])
                start += len(rows)
        targets = [view.targets[rows] for view, rows in zip(self._views, chosen, strict=True)]
        return samples, np.concatenate(targets)

    def _held_out(self, stage: Stage, view: _View) -> Singles:
        """Each region's probabilities, by the member that left out its fold."""
        probabilities = np.empty_like(view.targets)
        for fold in np.unique(view.folds).tolist():
            rows = np.flatnonzero(view.folds == fold)
            probabilities[rows] = stage.predict(view.blocks(rows), fold)
        return probabilities


def _select_columns(
    training: tuple[Singles, Singles],
    validation: tuple[Singles, Singles],
    recipe: Recipe,
    random: np.random.Generator,
) -> Ints:
    """The columns with which the recipe's classifier does best. Each pair is samples, targets."""
    assert recipe.select is not None
    classifier, options = CLASSIFIERS[recipe.classifier], fit_options(recipe)
    (samples, targets), (unseen, truth) = training, validation

    def fitness(chosen: Bools) -> float:
        # One seed for all subsets, so that chance does not rank them.
        model = classifier.fit(samples[:, chosen], targets, np.random.default_rng(0), **options)
        labels = classifier.predict(model, unseen[:, chosen]).argmax(axis=1)
        return float(region_accuracy(truth, labels) - _PRICE_OF_ALL * chosen.mean())

    size, generations = recipe.select.population, recipe.select.generations
    return np.flatnonzero(evolve(fitness, samples.shape[1], size, generations, random))


def evolve(
    fitness: Callable[[Bools], float],
    genes: int,
    size: int,
    generations: int,
    random: np.random.Generator,
) -> Bools:
    """The fittest subset that a genetic algorithm finds (Siedlecki and Sklansky, 1989).

    It is never empty, and never less fit than the whole set. Parents win tournaments of two, cross
    over uniformly and mutate one gene on average. The fittest of each generation survives.
    """

    @cache
    def score(genome: bytes) -> float:
        return fitness(np.frombuffer(genome, bool)) if any(genome) else -np.inf

    def ranked(population: Bools) -> Bools:
        scores = np.array([score(each.tobytes()) for each in population])
        return population[np.argsort(-scores, kind="stable")]

    population = ranked(np.vstack([np.ones(genes, bool), random.random((size - 1, genes)) < 0.5]))
    for generation in range(generations):
        progress.info("selecting descriptors: generation %d of %d", generation + 1, generations)
        mothers, fathers = population[random.integers(size, size=(2, 2, size - 1)).min(axis=0)]
        children = np.where(random.random(mothers.shape) < 0.5, mothers, fathers)
        children ^= random.random(children.shape) < 1 / genes
        population = ranked(np.vstack([population[0], children]))
    return np.asarray(population[0])


def _fit_describer(examples: Examples, recipe: Recipe) -> Describer:
    """Fit what descriptors need before any label is seen: scalings, principal axes and filters."""
    sampled = [examples[number] for number in spread_over(len(examples), _IMAGES_SAMPLED)]
    first = sampled[0]().raster
    photo = is_photo(first)
    if recipe.backbone and not photo:
        raise InputError("a backbone needs RGB or grey photos, and these images have other bands")
    resize = recipe.resize
    if resize is None:
        resize = photo and first.georeference is None
    groups = tuple(recipe.descriptors or _default_groups(photo, resize, len(examples)))
    unfitted = np.zeros((0, 0), np.float32)
    describer = Describer(groups, None, unfitted, unfitted)
    if not photo:
        describer = replace(describer, band_scaling=np.ones((2, first.pixels.shape[2]), np.float32))
    sides, pixels = [], []
    for load in sampled:
        example = load()
        raster = example.raster
        _require_bands(describer, example)
        sides.append(max(raster.shape))
        pixels.append(
            _thinned(raster.pixels if raster.valid is None else raster.pixels[raster.valid])
        )
    if resize:
        describer = replace(describer, side=min(int(np.median(sides)), _LONGEST_SIDE))
    if not photo:
        describer = _with_bands(describer, np.concatenate(pixels, dtype=np.float64))
    words, patches = [], []
    for load in sampled:
        canvas = describer.canvas(load().graph)
        words.append(_thinned(Maps(canvas, unfitted, unfitted).cell_words))
        patches.append([_thinned(grid) for grid in patch_grids(canvas.channels)])
    axes, _ = _principal_axes(np.concatenate(words, dtype=np.float64), _TEXTURE_AXES)
    filters = [_filters(np.concatenate(scale)) for scale in zip(*patches, strict=True)]
    return replace(
        describer,
        texture_axes=axes.astype(np.float32),
        filters=np.hstack(filters, dtype=np.float32),
        backbone=recipe.backbone,
    )


def _require_bands(describer: Describer, example: Example) -> None:
    try:
        describer.require_bands(example.raster)
    except InputError as error:
        problem = f"{error.problem}; all examples need the bands of the first"
        raise InputError(problem, example.name) from None


def _default_groups(photo: bool, resize: bool, images: int) -> list[str]:
    """Images that keep their own scale are tiles of something larger, so place means nothing."""
    if not photo:
        return ["bands", "neighbourhood"]
    if not resize:
        return ["bands", "texture", "patches", "shape", "neighbourhood", "surroundings"]
    return [name for name in GROUPS if name != "scene" or images >= _IMAGES_FOR_SCENES]


def _with_bands(describer: Describer, pixels: Floats) -> Describer:
    centre, spread = pixels.mean(axis=0), pixels.std(axis=0)
    spread[spread < _CONSTANT_BAND] = 1
    axes, variances = _principal_axes((pixels - centre) / spread, _BAND_AXES)
    axes *= _CHANNEL_SPREAD / (np.sqrt(variances[0]) or 1)
    axes = np.pad(axes, [(0, 0), (0, max(0, 3 - axes.shape[1]))])
    scaling = np.array([centre, spread], np.float32)
    return replace(describer, band_scaling=scaling, band_axes=axes.astype(np.float32))


def _filters(patches: Singles) -> Floats:
    """(values, filters): the centres of spherical k-means on whitened patches."""
    axes, variances = _principal_axes(patches.astype(np.float64), patches.shape[1])
    whitening = (axes / np.sqrt(variances + _WHITENING_FLOOR)) @ axes.T
    whitened = patches @ whitening
    centres = np.random.default_rng(0).normal(size=(patches.shape[1], _FILTERS))
    for _ in range(_FILTER_ROUNDS):
        likeness = whitened @ centres
        centres += whitened.T @ (likeness * (likeness == likeness.max(axis=1, keepdims=True)))
        centres /= np.linalg.norm(centres, axis=0)
    return np.asarray(whitening @ centres)


def _principal_axes(samples: Floats, most: int) -> tuple[Floats, Floats]:
    centred = samples - samples.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(samples))
    return axes[:, ::-1][:, :most], variances[::-1][:most]


def _thinned(grid: Singles) -> Singles:
    rows = grid.reshape(-1, grid.shape[-1])
    return rows[:: 1 + len(rows) // _ROWS_AN_IMAGE].copy()
