"""Generalising a mask to a least width: thin parts are widened, or go to what lies beside them.

This is a local search by *breakout* (Morris, 1993). A move paints a square over a thin pixel, with
the label that mends most for least. That may leave other pixels thin, so a pixel gets dearer each
time that it is painted over, until the search finds a way round it. It only proposes.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.budget import Budget
from csp_iu.graphs import ranges
from csp_iu.jit import inlined, kernel
from csp_iu.scene import RegionGraph
from csp_iu.scene.thin_parts import ThinSpans, outside_boxes, thin_parts

# What it costs to paint over a pixel that is wide enough, where a thin one costs 1. At 2, a strip
# is widened if it has more than two thirds of the width, and otherwise goes.
_SOUND_PIXEL = 2.0
# Nearly all are mended in a few rounds. What is left then is shut in by nodata or frozen labels.
_MOST_ROUNDS, _MOST_IDLE_ROUNDS = 200, 25
# Along each axis. A large square is tried at only so many places round a pixel.
_MOST_PLACINGS = 6
_STEPS_A_SLICE = 20_000_000


class _Canvas(NamedTuple):
    """Flat arrays with an entry for each pixel, and a margin of nodata as wide as a square."""

    labels: Ints
    given: Ints
    is_thin: Bools
    weight: Singles
    square: Ints  # the offsets of a square's pixels from its first
    placings: Ints  # those of them at which a thin pixel is tried
    faces: Ints  # the offsets of a pixel's neighbours
    subject_of: Ints  # for each label, or -1 for one that may be thin; the last is for nodata
    prices: Floats  # (from, to)


def widened(
    mask: Ints,
    pinned: Bools,
    sides: tuple[int, ...],
    subject_of: Ints,
    prices: Floats,
    budget: Budget,
) -> Ints:
    """A mask in which few or no parts of a subject are thinner than a box of these sides.

    An offender is redrawn in whole boxes, corners and all, which gives it a smooth outline.
    """
    margins = [(side, side) for side in sides]
    padded = np.pad(mask.astype(np.int16), margins, constant_values=-1)
    strides = np.array(padded.strides) // padded.itemsize
    steps = (np.linspace(0, side - 1, min(side, _MOST_PLACINGS)).astype(int) for side in sides)
    canvas = _Canvas(
        padded.ravel(),
        padded.flatten(),
        np.zeros(padded.size, np.bool_),
        np.where(np.pad(pinned, margins), np.float32(np.inf), np.float32(1)).ravel(),
        np.indices(sides).reshape(len(sides), -1).T @ strides,
        np.array(list(product(*steps))) @ strides,
        np.append(strides, -strides),
        np.append(subject_of, -1).astype(np.int16),
        prices,
    )
    is_there, fewest, idle = np.empty(len(prices), np.bool_), padded.size, 0
    is_spared = _lawful_corners(canvas.subject_of[padded], sides)
    for _ in range(_MOST_ROUNDS):
        thin = _pixels(outside_boxes(_objects(canvas.subject_of[padded]), sides), padded.shape)
        if is_spared[thin].all():  # A neighbour's redrawing may have made a corner into a spur.
            is_spared[thin_pixels(canvas.subject_of[padded], sides)] = False
        thin = thin[~is_spared[thin]]
        fewest, idle = min(fewest, len(thin)), (idle + 1) * (len(thin) >= fewest)
        if not len(thin) or idle > _MOST_IDLE_ROUNDS or budget.spent:
            break
        canvas.is_thin[:] = False
        canvas.is_thin[thin] = True
        work = len(thin) * len(canvas.square) * len(canvas.placings)
        for pixels in budget.until_spent(np.array_split(thin, work // _STEPS_A_SLICE + 1)):
            _paint_over(canvas, pixels, is_there, np.empty_like(canvas.square))
    return padded[tuple(slice(side, -side) for side in sides)].astype(mask.dtype)


def thin_pixels(subjects: Ints, sides: tuple[int, ...]) -> Ints:
    """The flat index of each pixel in a thin part of those with its number. -1 is never thin."""
    return _pixels(thin_parts(_objects(subjects), sides).spans, subjects.shape)


def _lawful_corners(subjects: Ints, sides: tuple[int, ...]) -> Bools:
    """Marks, by flat index, the pixels that lie in no box but in an object with no thin part."""
    graph, marked = _objects(subjects), np.zeros(subjects.size, np.bool_)
    corners = outside_boxes(graph, sides)
    is_lawful = ~np.isin(corners.region, thin_parts(graph, sides).spans.region)
    marked[_pixels(corners, subjects.shape)] = is_lawful.repeat(corners.length)
    return marked


def _objects(subjects: Ints) -> RegionGraph:
    return RegionGraph.from_segments(subjects, None, subjects >= 0)


def _pixels(spans: ThinSpans, shape: tuple[int, ...]) -> Ints:
    return ranges(np.ravel_multi_index(tuple(spans.cells.T), shape), spans.length)


@kernel
def _paint_over(canvas: _Canvas, pixels: Ints, is_there: Bools, queue: Ints) -> None:
    for pixel in pixels:
        if not canvas.is_thin[pixel]:
            continue
        (taker, least), best_first, best_label = _best_taker(canvas, pixel), -1, -1
        for offset in canvas.placings:
            label, cost = _best_label(canvas, pixel - offset, is_there)
            if cost < least:
                least, best_first, best_label = cost, pixel - offset, label
        if best_label >= 0:
            _paint(canvas, best_first, best_label)
        elif taker >= 0:
            _flood(canvas, pixel, taker, queue)


@inlined
def _price(canvas: _Canvas, pixel: int, label: int) -> float:
    return float(canvas.prices[canvas.given[pixel], label] * canvas.weight[pixel])


@inlined
def _best_taker(canvas: _Canvas, pixel: int) -> tuple[int, float]:
    """Of the labels beside a pixel that may be thin, and so need no square, the cheapest."""
    best, least = -1, np.inf
    for step in canvas.faces:
        label = canvas.labels[pixel + step]
        if label >= 0 and canvas.subject_of[label] < 0 and _price(canvas, pixel, label) < least:
            best, least = label, _price(canvas, pixel, label)
    return best, least


@inlined
def _flood(canvas: _Canvas, start: int, label: int, queue: Ints) -> None:
    """Give a label the thin pixels that lie nearest to one, as many as the queue holds."""
    queue[0], canvas.is_thin[start], done, size = start, False, 0, 1
    while done < size:
        canvas.labels[queue[done]] = label
        canvas.weight[queue[done]] += 1
        for step in canvas.faces:
            pixel = queue[done] + step
            if (
                size < len(queue)
                and canvas.is_thin[pixel]
                and _price(canvas, pixel, label) < np.inf
            ):
                queue[size], canvas.is_thin[pixel] = pixel, False
                size += 1
        done += 1


@inlined
def _best_label(canvas: _Canvas, first: int, is_there: Bools) -> tuple[int, float]:
    """Of the subjects' labels in a square, the cheapest for each thin pixel, and that cost."""
    labels, subject_of = canvas.labels, canvas.subject_of
    is_there[:], thin = False, 0
    for step in canvas.square:
        if labels[first + step] < 0:
            return -1, np.inf
        is_there[labels[first + step]] = True
        thin += canvas.is_thin[first + step]
    best, least = -1, np.inf
    for label in range(len(is_there)):
        if is_there[label] and subject_of[label] >= 0:
            cost = 0.0
            for step in canvas.square:
                pixel = first + step
                if subject_of[labels[pixel]] != subject_of[label]:
                    price = _price(canvas, pixel, label)
                    cost += price if canvas.is_thin[pixel] else price * _SOUND_PIXEL
            if cost < least:
                best, least = label, cost
    return best, least / thin


@inlined
def _paint(canvas: _Canvas, first: int, label: int) -> None:
    for step in canvas.square:
        if canvas.subject_of[canvas.labels[first + step]] != canvas.subject_of[label]:
            canvas.labels[first + step] = label
            canvas.weight[first + step] += 1
        canvas.is_thin[first + step] = False
