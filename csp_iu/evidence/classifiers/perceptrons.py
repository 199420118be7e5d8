"""Multilayer perceptrons of rectified units, trained by AdamW with dropout or by RPROP."""

from itertools import pairwise
from typing import Annotated

import numpy as np

from csp_iu.arrays import Singles
from csp_iu.evidence.classifiers import Arrays, Classifier, numerics
from csp_iu.evidence.classifiers.numerics import Count, Epochs
from csp_iu.registry import Span

_Hidden = Annotated[int, Span(1, 4096)]
_Decay = Annotated[float, Span(0, 5)]

_BATCH = 256
_LEAST_STEPS = 300  # A few epochs of a small training set would be too few.
_WARM_UP = 0.05  # The share of the steps over which the rate rises.
# Many inputs repeat one another, but each of a few bands says something of its own.
_MANY_INPUTS, _DROPOUT, _DROPOUT_OF_FEW = 100, 0.35, 0.1
_MASK_ROWS = 4096
_LEAST_LOG_ODDS = -30  # Smaller probabilities make subnormal gradients, which are slow.
_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99  # Adam's two decay rates.
# Rounding weights to this step changes no decision that matters, and lets them compress by half.
_WEIGHT_STEP = 2.0**-8

_GROWTH, _SHRINKAGE = 1.2, 0.5  # RPROP's usual factors, and the limits of its steps.
_LEAST_STEP, _FIRST_STEP, _GREATEST_STEP = 1e-6, 0.01, 50


def _fit_mlp(
    samples: Singles,
    targets: Singles,
    random: np.random.Generator,
    *,
    hidden: _Hidden = 160,
    epochs: Epochs = 4,
    dropout: Annotated[float, Span(0, 0.9)] | None = None,
    rate: Annotated[float, Span(0, 0.1, above=True)] = 0.003,
    decay: _Decay = 0.7,
) -> Arrays:
    """Two hidden layers, the second half as wide as the first. `dropout` is of the inputs."""
    if dropout is None:
        dropout = _DROPOUT if samples.shape[1] >= _MANY_INPUTS else _DROPOUT_OF_FEW
    sizes = [samples.shape[1], hidden, max(hidden // 2, 1), targets.shape[1]]
    layers = _initial_layers(sizes, random)
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    # Drawing a mask costs as much as a step, so each step takes a slice of this one.
    kept = random.random((_MASK_ROWS + _BATCH, sizes[0]), np.float32) >= dropout
    masks = kept * np.float32(1 / (1 - dropout))
    targets = targets / targets.sum(axis=1).mean()
    steps = max(_LEAST_STEPS, round(epochs * len(samples) / _BATCH))
    for step in range(steps):
        rows = random.integers(len(samples), size=_BATCH)
        batch = samples.take(rows, axis=0)
        batch *= masks[random.integers(_MASK_ROWS) :][:_BATCH]
        done = (step + 0.5) / steps
        pace = rate * min(done / _WARM_UP, 1 - done)
        slopes = gradients(layers, batch, targets[rows])
        for layer, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
            mean += (1 - _MOMENTUM) * (slope - mean)
            square += (1 - _SQUARES_MOMENTUM) * (slope * slope - square)
            # An idle unit's averages would decay into subnormal numbers, which are very slow.
            mean += 1e-20
            square += 1e-16
            layer *= 1 - pace * decay
            layer -= pace * mean / np.sqrt(square)
    rounded = (np.round(layer / _WEIGHT_STEP) * _WEIGHT_STEP for layer in layers)
    return {f"layer{number}": layer.astype(np.float16) for number, layer in enumerate(rounded)}


def _predict(model: Arrays, samples: Singles) -> Singles:
    return _activations([model[f"layer{number}"] for number in range(len(model))], samples)[-1]


def _initial_layers(sizes: list[int], random: np.random.Generator) -> list[Singles]:
    """A layer's last row is its biases."""
    return [
        random.standard_normal((inputs + 1, outputs), np.float32) * inputs**-0.5
        for inputs, outputs in pairwise(sizes)
    ]


def gradients(layers: list[Singles], samples: Singles, targets: Singles) -> list[Singles]:
    """The slope of the weighted cross-entropy with respect to each layer."""
    *inputs, probabilities = _activations(layers, samples)
    error = probabilities * targets.sum(axis=1, keepdims=True) - targets
    slopes = []
    for layer, values in zip(reversed(layers), reversed(inputs), strict=True):
        slopes.append(np.vstack([values.T @ error, error.sum(axis=0)]))
        if values is not samples:
            error = (error @ layer[:-1].T) * (values > 0)
    return slopes[::-1]


def _activations(layers: list[Singles], samples: Singles) -> list[Singles]:
    values = [samples]
    for layer in layers[:-1]:
        values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
    scores = values[-1] @ layers[-1][:-1] + layers[-1][-1]
    return [*values, numerics.softmax(scores, _LEAST_LOG_ODDS)]


def _fit_rprop(
    samples: Singles,
    targets: Singles,
    random: np.random.Generator,
    *,
    hidden: _Hidden = 32,
    epochs: Annotated[int, Span(1, 10_000)] = 80,
    decay: _Decay = 0.01,
    examples: Count = 20_000,
) -> Arrays:
    """One hidden layer, trained by RPROP (Riedmiller and Braun, 1993).

    It minimises the mean cross-entropy plus `decay` times half the squared weights. Each weight has
    its own step, and only the sign of its slope over all the examples counts.
    """
    samples, targets = numerics.thinned(samples, targets, random, examples)
    targets = targets / targets.sum()
    layers = _initial_layers([samples.shape[1], hidden, targets.shape[1]], random)
    steps = [np.full_like(layer, _FIRST_STEP) for layer in layers]
    signs = [np.zeros_like(layer) for layer in layers]
    for _ in range(epochs):
        slopes = gradients(layers, samples, targets)
        for layer, slope, step, sign in zip(layers, slopes, steps, signs, strict=True):
            descend(layer, slope + decay * layer, step, sign)
    return {f"layer{number}": layer for number, layer in enumerate(layers)}


def descend(weights: Singles, slope: Singles, step: Singles, last_sign: Singles) -> None:
    """One update, in place. A weight that overshot rests for a turn (Igel and Hüsken's iRprop−)."""
    agreement = np.sign(slope) * last_sign
    step *= np.select([agreement > 0, agreement < 0], [_GROWTH, _SHRINKAGE], 1)
    np.clip(step, _LEAST_STEP, _GREATEST_STEP, out=step)
    last_sign[:] = np.sign(slope) * (agreement >= 0)
    weights -= last_sign * step


MLP = Classifier(_fit_mlp, _predict)
RPROP = Classifier(_fit_rprop, _predict)
