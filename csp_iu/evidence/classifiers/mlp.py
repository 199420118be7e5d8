"""A multilayer perceptron of rectified units, trained by back-propagation (AdamW, dropout)."""

from itertools import pairwise
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from csp_iu.evidence.classifiers import Arrays, fitting

_Singles = NDArray[np.float32]

_BATCH = 256
_LEAST_STEPS = 300
_WARM_UP = 0.05
_MASK_ROWS = 4096
_LEAST_LOG_ODDS = -30  # Smaller probabilities make subnormal gradients, which are slow.
_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
# Rounding weights to this step changes no decision that matters, and lets them compress by half.
_WEIGHT_STEP = 2.0**-8


def fit(
    samples: _Singles,
    targets: _Singles,
    random: np.random.Generator,
    *,
    hidden: Annotated[int, Field(ge=1, le=4096)] = 96,
    epochs: Annotated[float, Field(gt=0, le=10_000)] = 5,
    dropout: Annotated[float, Field(ge=0, le=0.9)] = 0.35,
    rate: Annotated[float, Field(gt=0, le=0.1)] = 0.003,
    decay: Annotated[float, Field(ge=0, le=5)] = 0.7,
) -> Arrays:
    """Two hidden layers, the second half as wide as the first. `dropout` is of the inputs."""
    sizes = [samples.shape[1], hidden, max(hidden // 2, 1), targets.shape[1]]
    layers = initial_layers(sizes, random)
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


def predict(model: Arrays, samples: _Singles) -> _Singles:
    return _activations([model[f"layer{number}"] for number in range(len(model))], samples)[-1]


def initial_layers(sizes: list[int], random: np.random.Generator) -> list[_Singles]:
    """A layer's last row is its biases."""
    return [
        random.standard_normal((inputs + 1, outputs), np.float32) * inputs**-0.5
        for inputs, outputs in pairwise(sizes)
    ]


def gradients(layers: list[_Singles], samples: _Singles, targets: _Singles) -> list[_Singles]:
    """The slope of the weighted cross-entropy with respect to each layer."""
    *inputs, probabilities = _activations(layers, samples)
    error = probabilities * targets.sum(axis=1, keepdims=True) - targets
    slopes = []
    for layer, values in zip(reversed(layers), reversed(inputs), strict=True):
        slopes.append(np.vstack([values.T @ error, error.sum(axis=0)]))
        if values is not samples:
            error = (error @ layer[:-1].T) * (values > 0)
    return slopes[::-1]


def _activations(layers: list[_Singles], samples: _Singles) -> list[_Singles]:
    values = [samples]
    for layer in layers[:-1]:
        values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
    scores = values[-1] @ layers[-1][:-1] + layers[-1][-1]
    return [*values, fitting.softmax(scores, _LEAST_LOG_ODDS)]
