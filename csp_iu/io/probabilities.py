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
        raise InputError("some scores are infinite; give finite numbers")
    rows[np.isnan(sums)] = np.nan
    if "logits" in assumed().scores_are:
        _softmax(rows)
    elif "weights" in assumed().scores_are:
        if low < 0:
            raise InputError(f"weights cannot be negative, but these run from {low:g} to {high:g}")
        rows /= np.where(sums > 0, sums, 1)[:, None]
    elif (certainty := assumed().certainty) is not None:
        _require_within(low, float(np.fmax.reduce(sums)), certainty)
        rows /= certainty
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


def both_classes(second: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Probabilities (..., 2) from the one output (..., 1) of a binary classifier's file."""
    low = np.fmin.reduce(second, axis=None)
    is_varied = np.max(second, where=second < 0, initial=low) > low  # Nodata would be one value.
    if "logits" in assumed().scores_are or (low < -_OVERSHOOT and is_varied):
        from scipy.special import expit

        return np.concatenate([expit(-second), expit(second)], axis=-1)
    return with_remainder(second, dtype, 0)


def with_remainder(scores: NDArray[Any], dtype: np.dtype[Any], position: int) -> NDArray[Any]:
    """Probabilities from all labels' but one, which is at `position` and takes what is left."""
    low, high = np.fmin.reduce(scores, axis=None), np.fmax.reduce(scores, axis=None)
    if (certainty := assumed().certainty or _plain_certainty(dtype, high)) is None:
        what = "this one band" if scores.shape[-1] == 1 else "this set"
        raise InputError(
            f"{what} of scores runs from {low:g} to {high:g}, which does not show its "
            "scale; give --scores-are out-of-100, out-of-255 or the like, or --scores-are logits"
        )
    _require_within(low, np.fmax.reduce(scores.sum(axis=-1), axis=None), certainty)
    shares = np.clip(scores / certainty, 0, 1)
    rest = np.clip(1 - shares.sum(axis=-1, keepdims=True), 0, 1)
    return np.concatenate([shares[..., :position], rest, shares[..., position:]], axis=-1)


def _plain_certainty(dtype: np.dtype[Any], high: float) -> int | None:
    """With no sum to go by, a scale is plain only where no smaller one could hold the scores."""
    if dtype.kind in "bf" or high == 0:
        return 1 if high <= 1 + _SUM_SLACK else None
    if dtype.kind == "u" and (top := int(np.iinfo(dtype).max)) in _TOTALS:
        return top if high > _TOTALS[_TOTALS.index(top) - 1] else None
    return None


def _require_within(low: float, most: float, certainty: int) -> None:
    if low < -_OVERSHOOT * certainty or most > (1 + _SUM_SLACK) * certainty:
        raise InputError(
            f"these scores are not out of {certainty:,}: they start at {low:g}, and add up to as "
            f"much as {most:g}"
        )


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
