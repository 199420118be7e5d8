"""Multilayer perceptrons of rectified units, trained by AdamW with mixup, or by RPROP."""

from itertools import pairwise
from typing import Annotated

import numpy as np

from csp_iu.arrays import Ints, Singles
from csp_iu.evidence.classifiers import Arrays, Classifier, numerics
from csp_iu.evidence.classifiers.numerics import Count, Epochs
from csp_iu.jit import kernel
from csp_iu.registry import Span

_Hidden = Annotated[int, Span(1, 4096)]
_Decay = Annotated[float, Span(0, 5)]

_BATCH = 256
# A few epochs of a small set would be too few, so it gets a step for each sample, within these.
_STEPS_FOR_FEW = (300, 800)
_WARM_UP = 0.05  # The share of the steps over which the rate rises.
_MASK_ROWS = 4096
_LEAST_LOG_ODDS = -30  # Smaller probabilities make subnormal gradients, which are slow.
_MEAN_RATE, _SQUARE_RATE = np.float32(0.1), np.float32(0.01)  # of Adam's two running averages
# Without these, an idle unit's averages would decay into subnormal numbers, which are very slow.
_LEAST_MEAN, _LEAST_SQUARE = np.float32(1e-20), np.float32(1e-16)
# Rounding weights to this step changes no decision that matters, and lets them compress by half.
_WEIGHT_STEP = 2.0**-8

_GROWTH, _SHRINKAGE = 1.2, 0.5  # RPROP's usual factors, and the limits of its steps.
_LEAST_STEP, _FIRST_STEP, _GREATEST_STEP = 1e-6, 0.01, 50


def _fit_mlp(
    samples: Singles,
    targets: Singles,
    random: np.random.Generator,
    *,
    hidden: _Hidden = 256,
    epochs: Epochs = 6,
    dropout: Annotated[float, Span(0, 0.9)] = 0.1,
    mixup: Annotated[float, Span(0, 0.5)] = 0.5,
    rate: Annotated[float, Span(0, 0.1, above=True)] = 0.002,
    decay: _Decay = 0.7,
) -> Arrays:
    """Two hidden layers, the second half as wide as the first. `dropout` is of the inputs.

    Each sample and its target are blended with another, up to the share `mixup` (Zhang and others,
    2018). That keeps a wide perceptron from learning its examples by heart.
    """
    samples = np.require(samples, np.float32, ["C", "W"])
    sizes = [samples.shape[1], hidden, max(hidden // 2, 1), targets.shape[1]]
    layers = _initial_layers(sizes, random)
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    # Drawing a mask costs as much as a step, so each step takes a slice of this one.
    kept = random.random((_MASK_ROWS + _BATCH, sizes[0]), np.float32) >= dropout
    masks, batch = kept * np.float32(1 / (1 - dropout)), np.empty((_BATCH, sizes[0]), np.float32)
    # Samples are drawn by their weight, so that those in a blend count alike.
    weights = targets.sum(axis=1, keepdims=True)
    shares, ends = targets / np.where(weights > 0, weights, 1), np.cumsum(weights, dtype=np.float64)
    steps = max(int(np.clip(len(samples), *_STEPS_FOR_FEW)), round(epochs * len(samples) / _BATCH))
    for step in range(steps):
        rows = np.searchsorted(ends[:-1], random.random(_BATCH) * ends[-1], side="right")
        partners, blends = np.roll(rows, 1), mixup * random.random(_BATCH, np.float32)
        _blend(samples, rows, partners, blends, masks[random.integers(_MASK_ROWS) :], batch)
        wanted = shares[rows] + blends[:, None] * (shares[partners] - shares[rows])
        done = (step + 0.5) / steps
        pace = rate * min(done / _WARM_UP, 1 - done)
        slopes = gradients(layers, batch, wanted)
        for layer, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
            _adam_step(layer.ravel(), slope.ravel(), mean.ravel(), square.ravel(), pace, decay)
    rounded = (np.round(layer / _WEIGHT_STEP) * _WEIGHT_STEP for layer in layers)
    return {f"layer{number}": layer.astype(np.float16) for number, layer in enumerate(rounded)}


@kernel
def _blend(
    samples: Singles, rows: Ints, partners: Ints, blends: Singles, masks: Singles, batch: Singles
) -> None:
    for place in range(len(rows)):
        own, other, blend = samples[rows[place]], samples[partners[place]], blends[place]
        for column in range(len(own)):
            blended = own[column] + blend * (other[column] - own[column])
            batch[place, column] = blended * masks[place, column]


@kernel
def _adam_step(
    weights: Singles, slopes: Singles, means: Singles, squares: Singles, pace: float, decay: float
) -> None:
    kept, stride = np.float32(1 - pace * decay), np.float32(pace)
    for at in range(len(weights)):
        means[at] += _MEAN_RATE * (slopes[at] - means[at]) + _LEAST_MEAN
        squares[at] += _SQUARE_RATE * (slopes[at] * slopes[at] - squares[at]) + _LEAST_SQUARE
        weights[at] = kept * weights[at] - stride * means[at] / np.sqrt(squares[at])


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
