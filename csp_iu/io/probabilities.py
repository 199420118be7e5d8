"""What a model's numbers are: probabilities, probabilities on another scale, or logits."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.assumptions import assumed
from csp_iu.errors import InputError

# What probabilities add up to: as they are, as percentages, and as scaled integers.
_TOTALS = (1, 100, 255, 1000, 10_000, 32_767, 65_535)
_VALUE_SLACK = 1e-3
_SUM_SLACK = 0.05  # Scores rounded to two decimals seldom add up exactly.
_OVERSHOOT = 0.25  # How far below zero cubic resampling can take a probability.
_SAMPLES = 10_000
_ROWS_AT_ONCE = 100_000

_log = logging.getLogger(__name__)


def as_probabilities(scores: NDArray[Any], name: str) -> NDArray[Any]:
    """Turn C-ordered scores (..., L) into probabilities, in place. Some may be left unspent.

    A place with any NaN gets NaN throughout. `name` is for notices.
    """
    rows = scores.reshape(-1, scores.shape[-1])
    low, high = np.fmin.reduce(rows, axis=None), np.fmax.reduce(rows, axis=None)
    with np.errstate(invalid="ignore", over="ignore"):
        sums = np.einsum("rl->r", rows)
    if np.isnan(sums).all():
        raise InputError("every score is NaN or nodata")
    if high == np.inf:
        raise InputError("some scores are infinite; make them NaN if they are nodata")
    rows[np.isnan(sums)] = np.nan
    if "logits" in assumed().scores_are:
        _softmax(rows)
    elif "weights" in assumed().scores_are:
        if low < 0:
            raise InputError(f"weights cannot be negative, but these run from {low:g} to {high:g}")
        rows /= np.where(sums > 0, sums, 1)[:, None]
    elif (total := _total(rows, sums, low)) is not None:
        if total != 1:
            _log.info("%s: the scores add up to %s, so they are divided by it.", name, f"{total:,}")
            rows /= total
    elif low < 0 and np.max(rows, where=rows < 0, initial=low) > low:
        _log.info(
            "%s: the scores run from %.3g to %.3g, so they are read as logits.", name, low, high
        )
        _softmax(rows)
    elif low < 0:
        raise InputError(
            f"the only negative score is {low:g}; if it stands for nodata, make it NaN, and if "
            "these are a network's raw outputs, give --scores-are logits"
        )
    else:
        raise InputError(
            f"these scores run from {low:g} to {high:g} and add up to as much as "
            f"{np.nanmax(sums):.3g}, so they are not probabilities; give --scores-are weights to "
            "divide them by their sum, or --scores-are logits for a softmax"
        )
    return np.clip(scores, 0, 1, out=scores)


def both_classes(second: NDArray[Any]) -> NDArray[Any]:
    """Probabilities (..., 2) from the one output (..., 1) of a binary classifier."""
    low, high = np.fmin.reduce(second, axis=None), np.fmax.reduce(second, axis=None)
    is_varied = np.max(second, where=second < 0, initial=low) > low  # Nodata would be one value.
    if "logits" in assumed().scores_are or (low < -_OVERSHOOT and is_varied):
        from scipy.special import expit

        return np.concatenate([expit(-second), expit(second)], axis=-1)
    # With no sum to go by, only a score that is sure of itself shows the scale.
    totals = [total for total in _TOTALS if (1 - _SUM_SLACK) * total <= high <= total]
    totals = [1] if high <= 1 + _SUM_SLACK else totals
    if not totals or low < -_OVERSHOOT:
        raise InputError(
            f"this one band of scores runs from {low:g} to {high:g}; divide it so that 1 is "
            "certainty, or give --scores-are logits"
        )
    shares = np.clip(second / totals[0], 0, 1)
    return np.concatenate([1 - shares, shares], axis=-1)


def _total(rows: NDArray[Any], sums: NDArray[Any], low: float) -> int | None:
    """What the scores add up to, if that shows them to be probabilities on some scale."""
    most = float(np.fmax.reduce(sums))
    if low >= -_VALUE_SLACK and most <= 1 + _SUM_SLACK:
        return 1
    scored = np.flatnonzero(np.abs(sums) > 0)
    if not scored.size or not most > 0:
        return None
    sample = scored[:: 1 + len(scored) // _SAMPLES]
    is_steady = np.percentile(sums[sample], 5) >= (1 - _SUM_SLACK) * most
    is_whole = low >= 0 and (rows[sample] == np.rint(rows[sample])).all()
    if is_whole or (is_steady and low >= -_OVERSHOOT * most):
        for total in _TOTALS:
            if abs(most - total) <= _SUM_SLACK * total:
                return total
    # The votes of a forest add up to its number of trees.
    return round(most) if is_whole and len(sample) > 1 and (sums[sample] == most).all() else None


def _softmax(rows: NDArray[Any]) -> None:
    from scipy.special import softmax

    with np.errstate(invalid="ignore", over="ignore"):  # A row of -inf has no answer but NaN.
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            some[:] = softmax(some, axis=1)
