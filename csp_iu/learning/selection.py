"""A genetic search for the columns of descriptors that a classifier does best with."""

from collections.abc import Callable
from functools import cache

import numpy as np

from csp_iu.arrays import Bools, Ints, Singles
from csp_iu.budget import progress
from csp_iu.evidence.classifiers import CLASSIFIERS
from csp_iu.evidence.trained import Recipe, fit_options
from csp_iu.metrics import region_accuracy

_PRICE_OF_ALL = 0.01  # In accuracy: of two subsets that do about as well, the smaller wins.


def select_columns(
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
